"""The page's POST actions. Each returns the URL that the page should load or show next."""

from collections.abc import Callable
from typing import Any

import msgspec

from devkit.agents import catalog
from devkit.agents.definitions import manage
from devkit.agents.definitions.agent_repository import AgentRepository
from devkit.agents.definitions.mcp_config import Scope
from devkit.agents.threads.records import AgentChoice
from devkit.agents.ui import chats, editing
from devkit.agents.ui.application_state import AppState
from devkit.agents.ui.views import PageQuery
from devkit.core.errors import UsageError


class ActionRequest(msgspec.Struct):
    agent: str = ""
    scope: Scope | None = None
    thread: str = ""
    text: str = ""

    def require_message(self) -> str:
        if not self.text.strip():
            raise UsageError("bad-message", "the message is empty", "write something first")
        return self.text


class ActionResponse(msgspec.Struct, omit_defaults=True):
    redirect_url: str = msgspec.field(default="", name="go")  # to load
    current_url: str = msgspec.field(default="", name="here")  # to show in the address bar, without loading
    saved: dict[str, str] = {}


class ActionHandler:
    def __init__(self, app_state: AppState, query: PageQuery) -> None:
        self.app_state = app_state
        self.query = query
        self.repository = AgentRepository(app_state.get_checkout())

    def save_agent(self, edit: editing.EditRequest) -> ActionResponse:
        saved = editing.save_edit(self.repository, edit)
        url = self.query.build_url(agent=saved.key, scope=saved.scope, chat=self.query.chat)
        return ActionResponse(current_url=url, saved=editing.build_form(saved))

    def delete_agent(self, request: ActionRequest) -> ActionResponse:
        manage.delete_agent(request.agent, request.scope, cwd=self.repository.checkout.root)
        chats.save_chat_id(self.app_state, request.agent, "")
        return ActionResponse(redirect_url=self.query.build_url())

    def send_chat_message(self, request: ActionRequest) -> ActionResponse:
        thread = chats.send_chat_message(
            self.app_state, request.require_message(), request.thread, request.agent, request.scope or ""
        )
        return ActionResponse(current_url=self.query.build_url(agent=request.agent, scope=request.scope, chat=thread))

    def prewarm_worker(self, _: ActionRequest) -> ActionResponse:
        """Start the worker when the user begins typing, so that it is ready for the message."""
        if (client := self.app_state.try_get_client()[0]) and client.env.get("DEVKIT_MODEL"):
            self.app_state.ensure_worker()
        return ActionResponse()

    def try_agent(self, request: ActionRequest) -> ActionResponse:
        """Create a thread for `request.agent` in `request.scope`, even if it is a draft or shadowed."""
        saved = self.repository.get(request.agent, request.scope)
        thread = self.app_state.get_client().create_thread(
            AgentChoice(saved.key, saved.definition, saved.scope, str(saved.directory))
        )
        return ActionResponse(redirect_url=self.query.build_url("threads", thread))

    def start_thread(self, request: ActionRequest) -> ActionResponse:
        client, text = self.app_state.get_client(), request.require_message()
        thread, _ = client.start_thread(catalog.find_agent(client.checkout, request.agent, client), text)
        return ActionResponse(redirect_url=self.query.build_url("threads", thread))

    def send_message(self, request: ActionRequest) -> ActionResponse:
        self.app_state.get_client().send_message(request.thread, request.require_message())
        return ActionResponse()

    def cancel_thread(self, request: ActionRequest) -> ActionResponse:
        self.app_state.get_client().cancel_thread(request.thread)
        return ActionResponse()


# By the name in `/do/NAME`: the type of the JSON body, and the method that handles it.
ACTIONS: dict[str, tuple[type, Callable[[ActionHandler, Any], ActionResponse]]] = {
    "save": (editing.EditRequest, ActionHandler.save_agent),
    "delete": (ActionRequest, ActionHandler.delete_agent),
    "chat": (ActionRequest, ActionHandler.send_chat_message),
    "warm": (ActionRequest, ActionHandler.prewarm_worker),
    "attempt": (ActionRequest, ActionHandler.try_agent),
    "start": (ActionRequest, ActionHandler.start_thread),
    "send": (ActionRequest, ActionHandler.send_message),
    "cancel": (ActionRequest, ActionHandler.cancel_thread),
}
