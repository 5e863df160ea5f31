"""Custom agents: saved definitions, plugins and threads.

The plugin API loads on first use, because saving and exporting import this package too.
"""

from typing import TYPE_CHECKING, Any

from devkit.agents import threads
lazy from devkit.agents.catalog import Kit, get_current_kit
lazy from devkit.agents.plugins.kit import Agent
lazy from devkit.agents.plugins.tools import ToolContext
lazy from devkit.agents.threads.handle import Response, Thread

__all__ = [
    "Agent",
    "Kit",
    "Response",
    "Thread",
    "ToolContext",
    "create_agent",
    "get_agent",
    "kit",
    "register_agent_mode",
    "register_tool",
    "threads",
]

if TYPE_CHECKING:
    kit = Kit()
    create_agent, get_agent = kit.create_agent, kit.get_agent
    register_agent_mode, register_tool = kit.register_agent_mode, kit.register_tool
else:

    def __dir__() -> list[str]:
        return __all__

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(name)
        return get_current_kit() if name == "kit" else getattr(get_current_kit(), name)
