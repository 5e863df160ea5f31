"""The built-in tools, by the names in `tool_rules.py`. A function's docstring is what the model is told."""

from collections.abc import Callable
from typing import Any

from pydantic_ai import Tool

from devkit.agents.engine.tools import devkit_tools, files, meta, shell, threads, web
from devkit.agents.engine.toolset import TurnContext

_FUNCTIONS: list[Callable[..., Any]] = [
    *(web.web_search, web.read_web_page, meta.tool_search, meta.code_exec),
    *(threads.task, threads.create_thread, threads.find_thread, threads.read_thread, threads.send_to_thread),
    *(shell.shell_command, shell.shell_command_status, shell.shell_command_kill),
    *(files.read, files.finder, files.apply_patch, files.create_file, files.edit_file),
    *devkit_tools.list_tool_functions(),
]
_FUNCTIONS_BY_NAME = {{"read": "Read", "task": "Task"}.get(tool.__name__, tool.__name__): tool for tool in _FUNCTIONS}
# Run in the order of the calls: a model that edits a file and runs it in one response means one after the other.
_SEQUENTIAL_TOOLS = ("apply_patch", "create_file", "edit_file", "send_to_thread", "browser", "manage_custom_agents")

BUILT_IN = {
    name: Tool[TurnContext](function, name=name, strict=False, sequential=name in _SEQUENTIAL_TOOLS)
    for name, function in _FUNCTIONS_BY_NAME.items()
}
