"""The records that are stored for a thread. Their field names are part of the stored format."""

from typing import Any, Literal

from msgspec import Struct, json

from devkit.agents.definitions.schema import AgentDefinition
from devkit.agents.definitions.tool_rules import EXECUTOR_TOOLS, ToolLimits, ToolPolicy
from devkit.core.errors import ERROR_TYPE_BY_EXIT_CODE, DevkitError

ThreadState = Literal["idle", "queued", "running", "error", "cancelled"]
ACTIVE_STATES = ("queued", "running")
MAX_DEPTH = 4


class AgentChoice(Struct, frozen=True):
    """An agent that a thread can be started with."""

    key: str
    definition: AgentDefinition
    source: str = "built-in"
    folder: str | None = None


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    input_schema: dict[str, Any]


class ScriptTools(Struct, frozen=True):
    """Tools that run in the script that started the thread."""

    socket: str
    tools: tuple[ToolSpec, ...]


class ThreadSpec(Struct, frozen=True):
    """The agent as it was when its thread was created, so that editing an agent cannot widen a running thread."""

    agent: AgentChoice
    model: str  # used if neither the agent nor the sender's DEVKIT_MODEL names one
    above: tuple[ToolPolicy, ...] = ()  # the policies of the threads that started it
    depth: int = 0
    hosted: ScriptTools | None = None
    starter: str | None = None  # the thread whose model started this one

    @property
    def limits(self) -> ToolLimits:
        return ToolLimits(self.agent.definition.tool_policy, self.above)

    @property
    def is_portable(self) -> bool:
        """Whether it needs nothing of its checkout or its user's directories, so that any worker can run it."""
        limits = self.limits
        needs_checkout = any(limits.allows_tool(name) for name in (*EXECUTOR_TOOLS, "manage_custom_agents"))
        return not (needs_checkout or limits.may_have_custom_tools or limits.list_servers())


def decode_spec(stored: str) -> ThreadSpec:
    return json.decode(stored, type=ThreadSpec)


class ThreadSummary(Struct, frozen=True):
    id: str
    key: str
    label: str
    color: str | None
    title: str
    state: ThreadState
    parent: str | None
    created: float
    updated: float
    seq: int
    worker: str | None


class Entry(Struct, omit_defaults=True):
    """One line of a thread's transcript."""

    kind: Literal["user", "assistant", "tool_call", "tool_result", "note", "error", "cancelled"]
    text: str
    seq: int = 0
    at: float = 0
    sender: str | None = None
    tool: str | None = None
    call: str | None = None
    ok: bool = True
    images: list[str] = []
    code: str | None = None
    fix: str | None = None
    exit: int = 1

    @staticmethod
    def from_error(error: DevkitError) -> Entry:
        return Entry("error", error.message, ok=False, code=error.code, fix=error.fix, exit=error.exit_code)

    def to_error(self, thread_id: str) -> DevkitError:
        fix = self.fix or f"devkit threads send {thread_id} MESSAGE"
        return ERROR_TYPE_BY_EXIT_CODE[self.exit](self.code or self.kind, self.text, fix, {"thread_id": thread_id})

    def format_text(self, max_length: int | None = None) -> str:
        text = self.text
        if max_length and self.tool and len(text) > max_length:
            text = f"{text[:max_length]}… ({len(text) - max_length:,} more characters)"
        author = {
            "user": f"thread {self.sender}" if self.sender else "user",
            "tool_call": f"call {self.tool}",
            "tool_result": f"{self.tool} {'gave' if self.ok else 'failed'}",
            "error": f"error[{self.code}]",
        }.get(self.kind, self.kind)
        if self.images:
            text += f"\n({len(self.images)} images)"
        if self.fix:
            text += f"\nnext: {self.fix}"
        # Indented, so that no text can be mistaken for the start of another entry.
        return f"{author}: " + "\n  ".join(text.splitlines())
