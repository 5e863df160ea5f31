"""The agents that a thread can be started with: saved ones, then plugins' modes, then the built-in one.

The public `Kit` is defined here, because its `get_agent` searches them.
"""

from functools import cache

from devkit.agents.definitions.agent_repository import AgentRepository, SavedAgent, create_unknown_agent_error
from devkit.agents.definitions.schema import AgentDefinition
from devkit.agents.plugins.kit import Agent, BaseKit, active_kit
from devkit.agents.plugins.loader import LoadedPlugins, load_plugin_files
from devkit.agents.threads.client import ThreadClient
from devkit.agents.threads.records import AgentChoice, ScriptTools
from devkit.core.context import Caller
from devkit.core.errors import ProjectError
from devkit.project import Checkout

GENERAL_AGENT = AgentChoice(
    "general", AgentDefinition(label="General", description="The default tools, no speciality", instructions="")
)


class Kit(BaseKit):
    """A script's kit. Its tools run in the script, for as long as that does."""

    def get_agent(self, key: str) -> Agent:
        """A saved agent or a mode."""
        return Agent(self, self.modes.get(key) or find_agent(self.checkout, key, self.threads.client))


class _PluginKit(Kit):
    def serve_tools(self) -> ScriptTools | None:
        """Nothing to serve: the worker loads the same file."""
        return None


_get_script_kit = cache(Kit)


def get_current_kit() -> BaseKit:
    """The kit of the plugin that is loading or running, else this script's."""
    return active_kit.get() or _get_script_kit(Caller.get_current().cwd)


def load_plugins(
    checkout: Checkout, client: ThreadClient | None = None, agent_directory: str | None = None
) -> LoadedPlugins:
    """The plugins of `checkout`, and the tools of the saved agent in `agent_directory`."""

    def create_kit() -> Kit:
        with checkout.context.activate():
            kit = _PluginKit(checkout.root)
        if client:
            kit.threads.client = client
        return kit

    return load_plugin_files(checkout, create_kit, agent_directory)


def list_agent_choices(checkout: Checkout, client: ThreadClient | None = None) -> tuple[list[AgentChoice], list[str]]:
    """The agents to offer, without drafts, and a message for each that could not be loaded."""
    saved, problems = AgentRepository(checkout).list_all()
    loaded = load_plugins(checkout, client)
    choices: dict[str, AgentChoice] = {}
    for choice in [*map(_build_choice, saved), *loaded.modes.values(), GENERAL_AGENT]:
        choices.setdefault(choice.key, choice)
    return [choice for choice in choices.values() if not choice.definition.draft], problems + loaded.problems


def find_agent(checkout: Checkout, key: str, client: ThreadClient | None = None) -> AgentChoice:
    repository = AgentRepository(checkout)
    if repository.list_scopes(key):
        return _build_choice(repository.get(key))
    loaded = load_plugins(checkout, client)
    if choice := {GENERAL_AGENT.key: GENERAL_AGENT, **loaded.modes}.get(key):
        return choice
    error = create_unknown_agent_error(key, [choice.key for choice in list_agent_choices(checkout, client)[0]])
    if loaded.problems:
        raise ProjectError("plugin-failed", "; ".join([error.message, *loaded.problems]), "correct that plugin")
    raise error


def _build_choice(saved: SavedAgent) -> AgentChoice:
    return AgentChoice(saved.key, saved.definition, saved.scope, str(saved.directory))
