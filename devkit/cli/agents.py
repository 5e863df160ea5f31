"""`devkit agents` and `devkit threads`."""

import sys
from pathlib import Path
lazy import json

from devkit.cli import builder
from devkit.cli.parser import Arguments, CommandGroup, Parser
from devkit.core.errors import UsageError
from devkit.core.result import Result
lazy from devkit.agents import commands
lazy from devkit.agents.chat import Chat
lazy from devkit.agents.definitions.manage import delete_agent, get_agent, list_agents, put_agent
lazy from devkit.agents.export import export_agents
lazy from devkit.agents.terminal import read_piped_stdin

MAX_INPUT_BYTES = 16_000_000


def register(commands: CommandGroup) -> None:
    agents = commands.add_group("agents", "save, export and run custom agents")
    agents.add_command("list", "the saved agents of both scopes, and the MCP servers", _list_agents)
    _add_key_and_scope(agents.add_command("get", "show a saved agent", _get_agent), "the one that wins")
    put = _add_key_and_scope(
        agents.add_command("put", "create or wholly replace a saved agent", _put_agent), "personal"
    )
    put.add_argument("--file", required=True, help="a JSON object of the agent's fields; - is stdin")
    _add_key_and_scope(agents.add_command("delete", "remove a saved agent", _delete_agent), "the one that wins")
    export = agents.add_command("export", "write the finished agents as another coding agent's files", _export_agents)
    export.add_argument("keys", metavar="KEY", nargs="*", help="default: all but drafts")
    export.add_argument("--to", required=True, choices=["amp", "claude", "codex", "opencode", "copilot"])
    export.add_argument("--force", action="store_true", help="replace files that devkit did not write")
    run = _add_timeout(agents.add_command("run", "run one turn in a new thread and print only the answer", _run_agent))
    run.add_argument("key", metavar="KEY", help="a saved agent, a plugin's mode, or general")
    run.add_argument("prompt", metavar="PROMPT", nargs="*", help="what is piped in is added to it")
    run.add_argument("--no-wait", action="store_true", help="print the thread's id and leave it running")
    run.add_argument("--show", action="store_true", help="also open the thread in a dev window")
    chat = agents.add_command("chat", "pick an agent and talk to it", _start_chat)
    chat.add_argument("key", metavar="KEY", nargs="?", help="skip the picker")
    chat.add_argument("--thread", metavar="ID", help="go on with this thread")
    agents.add_command("worker", "make sure this checkout's worker runs, as for sharing a PostgreSQL", _ensure_worker)
    builder.register(agents)

    threads = commands.add_group("threads", "read, write to and stop the agents' threads")
    listing = threads.add_command("list", "the threads, the latest first", _list_threads)
    listing.add_argument("words", metavar="WORD", nargs="*", help="only those that mention every word")
    listing.add_argument("--limit", type=count, default=300, help="default: 300")
    show = _add_thread_id(threads.add_command("show", "a thread's messages and tool calls", _show_thread))
    show.add_argument("-f", "--follow", action="store_true", help="keep printing what is added")
    send = _add_timeout(
        _add_thread_id(threads.add_command("send", "add a message; an idle thread wakes", _send_message))
    )
    send.add_argument("prompt", metavar="MESSAGE", nargs="*", help="without one, or with -, stdin is read")
    send.add_argument("--wait", action="store_true", help="wait for the answer and print it")
    _add_timeout(
        _add_thread_id(
            threads.add_command("wait", "wait for the answer to a thread's last message and print it", _wait_for_thread)
        )
    )
    _add_thread_id(
        threads.add_command("cancel", "stop the turn of a thread, and of the threads under it", _cancel_thread)
    )


def positive(text: str) -> float:
    if not 0 < float(text) <= 10_000_000:
        raise ValueError
    return float(text)


def count(text: str) -> int:
    positive(text)
    return int(text)


def _add_thread_id(parser: Parser) -> Parser:
    parser.add_argument("id", metavar="ID")
    return parser


def _add_timeout(parser: Parser) -> Parser:
    parser.add_argument("--timeout", type=positive, default=1800, metavar="SECONDS", help="default: 1800")
    return parser


def _add_key_and_scope(parser: Parser, default: str) -> Parser:
    parser.add_argument("key", metavar="KEY")
    parser.add_argument("--scope", choices=["personal", "workspace"], help=f"default: {default}")
    return parser


def _list_agents(args: Arguments) -> Result:
    return list_agents()


def _get_agent(args: Arguments) -> Result:
    return get_agent(args.key, args.scope)


def _put_agent(args: Arguments) -> Result:
    try:
        with sys.stdin.buffer if args.file == "-" else Path(args.file).open("rb") as file:
            data = file.read(MAX_INPUT_BYTES + 1)
        if len(data) > MAX_INPUT_BYTES:
            raise ValueError(f"it is over {MAX_INPUT_BYTES:,} bytes")
        fields = json.loads(data, object_pairs_hook=_reject_duplicate_keys)
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(
            "bad-agent",
            f"cannot read {'stdin' if args.file == '-' else args.file} as JSON: {error}",
            'give --file an object like {"label": "…", "description": "…", "instructions": "…"}; nothing was changed',
        ) from None
    return put_agent(args.key, fields, args.scope)


def _reject_duplicate_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """If the last one won, a second `tools` or `exclude` would quietly undo the first one's limits."""
    fields: dict[str, object] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"{name[:80]!r} is given twice")
        fields[name] = value
    return fields


def _delete_agent(args: Arguments) -> Result:
    return delete_agent(args.key, args.scope)


def _export_agents(args: Arguments) -> Result:
    return export_agents(args.to, args.keys, force=args.force)


def _read_prompt(args: Arguments) -> str:
    text = " ".join(word for word in args.prompt if word != "-")
    return "\n\n".join(filter(None, (text, read_piped_stdin(MAX_INPUT_BYTES, args.timeout))))


def _run_agent(args: Arguments) -> Result:
    return commands.run_agent(args.key, _read_prompt(args), args.timeout, wait=not args.no_wait, show=args.show)


def _start_chat(args: Arguments) -> int:
    return Chat().run(args.key, args.thread)


def _ensure_worker(args: Arguments) -> Result:
    return commands.ensure_worker()


def _list_threads(args: Arguments) -> Result:
    return commands.list_threads(" ".join(args.words), args.limit)


def _show_thread(args: Arguments) -> Result | int:
    return commands.follow_thread(args.id, as_json=args.json) if args.follow else commands.show_thread(args.id)


def _send_message(args: Arguments) -> Result:
    message = " ".join(args.prompt) if args.prompt and "-" not in args.prompt else _read_prompt(args)
    return commands.send_message(args.id, message, args.timeout, wait=args.wait)


def _wait_for_thread(args: Arguments) -> Result:
    return commands.wait_for_thread(args.id, args.timeout)


def _cancel_thread(args: Arguments) -> Result:
    return commands.cancel_thread(args.id)
