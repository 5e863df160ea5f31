"""Renders the editor and threads pages. A live update is the same page with only the newer transcript entries."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated
from urllib.parse import quote, urlencode

import msgspec

from devkit.agents import catalog
from devkit.agents.definitions.agent_repository import AgentRepository, SavedAgent
from devkit.agents.definitions.schema import MAX_FIELD_LENGTHS
from devkit.agents.definitions.tool_rules import ToolLimits
from devkit.agents.threads.client import ThreadClient, resolve_model
from devkit.agents.threads.records import ACTIVE_STATES, ThreadSpec, ThreadSummary
from devkit.agents.ui import chats, editing, markup, pages, transcript
from devkit.agents.ui.application_state import AppState
from devkit.agents.ui.connections import ConnectionRow
from devkit.core.errors import DevkitError, UsageError

MAX_THREADS = 300


class PageQuery(msgspec.Struct):
    token: str
    agent: str = ""
    scope: str = ""
    chat: str = ""
    q: str = ""
    after: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] | None = None
    follow: bool = False  # show the agent that the chat saves next; off while there are unsaved edits

    def build_url(self, *path: str, **values: object) -> str:
        parameters = {name: value for name, value in values.items() if value not in ("", None)}
        return (
            "/" + "/".join(quote(part, safe="") for part in path) + "?" + urlencode({"token": self.token, **parameters})
        )


class PageRenderer:
    def __init__(
        self,
        app_state: AppState,
        query: PageQuery,
        servers: list[ConnectionRow],
        server_config_error: DevkitError | None,
    ) -> None:
        self.app_state = app_state
        self.query = query
        self.servers = servers
        self.checkout = app_state.get_checkout()
        self.client, self.client_error = app_state.try_get_client()
        self.problems = [f"{server_config_error.message}; {server_config_error.fix}"] if server_config_error else []

    def render_editor_page(self) -> bytes:
        key, scope = self.query.agent, self.query.scope
        chat = self._load_chat(self.query.chat or chats.get_chat_id(self.app_state, key))
        if chat and (self.query.follow or not key) and (last_saved := chat.find_last_saved_agent()):
            key, scope = last_saved
            chats.save_chat_id(self.app_state, key, chat.thread.id)
        repository = AgentRepository(self.checkout)
        saved, load_error = editing.find_agent(repository, key, scope) if key else (None, None)
        agents, read_errors = repository.list_all()
        self.problems += read_errors
        default_model = self.client.env.get("DEVKIT_MODEL", "") if self.client else ""
        return self._render_page(
            "build.html",
            current_url=self.query.build_url(
                agent=key, scope=saved.scope if saved else scope, chat=chat.thread.id if chat else ""
            ),
            window=chat,
            agents=agents,
            saved=saved,
            load_error=load_error,
            is_unreadable=bool(load_error and load_error.code != "unknown-agent"),
            form=editing.build_form(saved),
            default_model=default_model,
            chat_error=self.client_error or (None if chat else _check_default_model(default_model)),
            max_field_lengths=MAX_FIELD_LENGTHS,
            **self._get_agent_context(repository, saved, default_model),
        )

    def _get_agent_context(
        self, repository: AgentRepository, saved: SavedAgent | None, default_model: str
    ) -> dict[str, object]:
        if not saved:
            return {"tools": [], "path": "", "is_shadowed": False, "servers": self.servers}
        agent = saved.definition
        missing_ids = sorted(set(agent.mcp_servers) - {row.id for row in self.servers})
        missing_servers = [ConnectionRow(name, name, "failing", "it is not configured here") for name in missing_ids]
        return {
            "tools": ToolLimits(agent.tool_policy).list_built_in_tools(agent.model or default_model),
            "path": self.checkout.format_path(saved.directory),
            "is_shadowed": saved.scope == "workspace" and "personal" in repository.list_scopes(saved.key),
            "servers": [*self.servers, *missing_servers],
        }

    def render_threads_page(self, thread_id: str) -> bytes:
        """Render the thread `thread_id`, or the agent picker if that is empty."""
        client = self.app_state.get_client() if thread_id else self.client
        rows = client.store.list_threads(MAX_THREADS, self.query.q) if client else []
        values: dict[str, object] = {
            "current_url": self.query.build_url("threads", *filter(None, [thread_id]), q=self.query.q)
        }
        values |= {"rows": sort_thread_tree(rows), "has_more": len(rows) == MAX_THREADS}
        if client and thread_id:
            return self._render_page("thread.html", **values, **self._get_thread_context(client, thread_id))
        choices, problems = catalog.list_agent_choices(self.checkout, client) if client else ([], [])
        self.problems += problems
        return self._render_page("picker.html", **values, window=None, choices=choices, client_error=self.client_error)

    def _get_thread_context(self, client: ThreadClient, thread_id: str) -> dict[str, object]:
        window = transcript.load_window(client.store, thread_id, self.query.after)
        spec = msgspec.json.decode(client.store.get_row(thread_id).plan, type=ThreadSpec)
        return {
            "window": window,
            "agent": spec.agent,
            "parent": window.thread.parent and client.store.get_thread(window.thread.parent),
            "signed_out": [
                row for row in self.servers if row.state == "signed-out" and row.id in spec.limits.list_servers()
            ],
            "is_builder": spec.agent.key == chats.BUILDER_KEY and spec.agent.source == "built-in",
        }

    def _load_chat(self, thread_id: str) -> transcript.TranscriptWindow | None:
        try:
            return (
                transcript.load_window(self.client.store, thread_id, self.query.after)
                if self.client and thread_id
                else None
            )
        except UsageError:  # the thread is in another database
            return None

    def _render_page(self, template: str, **values: object) -> bytes:
        recent_threads = self.client.store.list_threads(MAX_THREADS) if self.client else []
        if busy_count := sum(row.state in ACTIVE_STATES for row in recent_threads):
            if error := self.app_state.ensure_worker():
                self.problems.append(f"{error.message}; {error.fix}")
        return pages.render_template(
            template,
            **values,
            build_url=self.query.build_url,
            query=self.query,
            workspace=self.checkout.root.name,
            checkout=self.app_state.directory.parent.name,
            problems=[self.checkout.mask(server_config_error) for server_config_error in self.problems],
            busy_count=busy_count,
            labels={row.id: row.label for row in recent_threads},
            render_markdown=markup.render_markdown,
            max_entry_length=transcript.MAX_ENTRY_LENGTH,
        )


def sort_thread_tree(rows: Sequence[ThreadSummary]) -> list[tuple[ThreadSummary, int]]:
    """Return (row, depth) pairs, children after their parent. Sorted by creation time, so rows do not move."""
    ids, children = {row.id for row in rows}, defaultdict(list)
    for row in sorted(rows, key=lambda row: row.created):
        children[row.parent if row.parent in ids else None].append(row)
    ordered, pending = [], [(row, 0) for row in children[None]]
    while pending:
        ordered.append(pending.pop())
        row, depth = ordered[-1]
        pending += [(child, depth + 1) for child in reversed(children[row.id])]
    return ordered


def _check_default_model(default_model: str) -> DevkitError | None:
    try:
        resolve_model(catalog.GENERAL_AGENT, default_model)
    except UsageError as error:
        cause = error.message if default_model.strip() else "The chat needs a model"
        fix = "set `DEVKIT_MODEL=provider/model` and that provider's key, then run `devkit agents ui` again"
        return UsageError(error.code, cause, fix)
    return None
