"""The built-in builder agent, and the index from saved agents to their builder chats."""

import re
import threading
from pathlib import Path

from devkit.agents.definitions.schema import AgentDefinition
from devkit.agents.threads.records import AgentChoice
from devkit.agents.ui.application_state import AppState
from devkit.core import paths, storage

BUILDER_KEY = "agent-builder"
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.S)
_lock = threading.Lock()


class _ChatIndex(storage.VersionedStruct):
    threads: dict[str, str] = {}  # by the agent's key


def create_builder_agent() -> AgentChoice:
    skills = (
        Path(paths.get_bundled_directory("skills"), name, "SKILL.md") for name in ("building-agents", "writing-prompts")
    )
    texts = (path.read_text("utf-8") for path in (Path(__file__).with_name("instructions.md"), *skills))
    definition = AgentDefinition(
        label="Builder",
        description="Shapes a custom agent from a description",
        color="#5c7cfa",
        server_only=True,
        tools=("manage_custom_agents",),
        instructions="\n".join(_FRONT_MATTER.sub("", text) for text in texts),
    )
    return AgentChoice(BUILDER_KEY, definition)


def get_chat_id(app_state: AppState, key: str) -> str:
    return _load_index(app_state).threads.get(key, "")


def save_chat_id(app_state: AppState, key: str, thread_id: str) -> None:
    """Record `thread_id` as the chat about the agent `key`. An empty `thread_id` clears it."""
    with _lock:
        index = _load_index(app_state)
        if index.threads.get(key, "") != thread_id:
            index.threads[key] = thread_id
            storage.save_struct(app_state.directory / "chats.json", index)


def send_chat_message(app_state: AppState, text: str, thread_id: str, key: str, scope: str) -> str:
    """Send `text` to `thread_id`, or to a new chat if that is empty. The first message names the open agent."""
    client = app_state.get_client()
    thread_id = thread_id or client.create_thread(create_builder_agent())
    if key and get_chat_id(app_state, key) != thread_id:
        text += f"\n\n(The {scope} agent {key} is open beside this chat.)"
    client.send_message(thread_id, text)
    if key:
        save_chat_id(app_state, key, thread_id)
    return thread_id


def _load_index(app_state: AppState) -> _ChatIndex:
    return storage.load_struct(app_state.directory / "chats.json", _ChatIndex) or _ChatIndex()
