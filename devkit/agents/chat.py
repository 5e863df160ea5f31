"""`devkit agents chat`: pick an agent and talk to it in the terminal."""

import asyncio
import contextlib
import sys

from devkit.agents import catalog
from devkit.agents.commands import format_entry, format_thread_heading
from devkit.agents.terminal import format_color_swatch, strip_control_characters
from devkit.agents.threads.client import ThreadClient, WaitTimeout
from devkit.agents.threads.records import AgentChoice
from devkit.core.errors import DevkitError, find_closest_match
from devkit.project import Checkout

HELP = "/new [KEY] starts a thread, /threads lists them, /switch ID opens one, /quit leaves. Ctrl-C stops a turn."
HELP += "\nAn empty line shows what other threads have sent meanwhile."


class Chat:
    def __init__(self) -> None:
        self.client = ThreadClient(Checkout.discover())
        self.thread_id = ""
        self.last_printed_seq = 0

    def run(self, key: str | None, thread_id: str | None) -> int:
        if sys.stdin.isatty():
            import readline  # noqa: F401, PLC0415  (it gives `input` editing and history)
        with contextlib.suppress(EOFError):
            self._switch_thread(thread_id) if thread_id else self._start_thread(key)
            print(HELP)
            while (line := input("> ").strip()) != "/quit":
                try:
                    self._handle_line(line)
                except DevkitError as error:
                    print(strip_control_characters(str(error)))
        print(f"\ngo on later with `devkit agents chat --thread {self.thread_id}`" if self.thread_id else "")
        return 0

    def _handle_line(self, line: str) -> None:
        match line.split():
            case []:
                self._print_new_entries()
            case ["/new", *key] if len(key) < 2:
                self._start_thread(key[0] if key else None)
            case ["/switch", thread_id]:
                self._switch_thread(thread_id)
            case ["/threads"]:
                print("\n".join(map(format_thread_heading, self.client.store.list_threads(50))))
            case ["/help" | "/switch" | "/new", *_]:
                print(HELP)
            case _:
                self._print_new_entries()
                seq = self.client.send_message(self.thread_id, line)
                try:
                    asyncio.run(self._follow_turn(seq))
                except KeyboardInterrupt:
                    self.client.cancel_thread(self.thread_id)
                self._print_new_entries(skip_seq=seq)

    async def _follow_turn(self, seq: int) -> None:
        answer = asyncio.create_task(self.client.wait_for_answer(self.thread_id, seq))
        while not (await asyncio.wait([answer], timeout=0.1))[0]:
            self._print_new_entries(skip_seq=seq)
        # The turn's own error is in the transcript, and is printed from there.
        if (error := answer.exception()) and (isinstance(error, WaitTimeout) or not getattr(error, "details", None)):
            raise error

    def _print_new_entries(self, skip_seq: int = 0) -> None:
        for entry in self.client.store.list_entries(self.thread_id, self.last_printed_seq):
            self.last_printed_seq = entry.seq
            if entry.seq != skip_seq:
                print(format_entry(entry), flush=True)

    def _start_thread(self, key: str | None) -> None:
        agent = catalog.find_agent(self.client.checkout, key, self.client) if key else self._prompt_for_agent()
        self._switch_thread(self.client.create_thread(agent))

    def _switch_thread(self, thread_id: str) -> None:
        print(format_thread_heading(self.client.store.get_thread(thread_id)))
        self.thread_id, self.last_printed_seq = thread_id, 0
        self._print_new_entries()

    def _prompt_for_agent(self) -> AgentChoice:
        choices, problems = catalog.list_agent_choices(self.client.checkout, self.client)
        for problem in problems:
            print(strip_control_characters(f"problem: {problem}"))
        for number, choice in enumerate(choices, 1):
            agent = choice.definition
            print(f"{number:3}  {format_color_swatch(agent.color)}{agent.label} ({choice.key}): {agent.description}")
        by_key = {choice.key: choice for choice in choices}
        by_key_or_number = by_key | {str(number): choice for number, choice in enumerate(choices, 1)}
        while (reply := input("agent (number or key): ").strip()) not in by_key_or_number:
            print(
                strip_control_characters(
                    f"{reply!r} is not on the list; the closest is {find_closest_match(reply, by_key)!r}"
                )
            )
        return by_key_or_number[reply]
