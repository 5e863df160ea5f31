"""Loads plugins and an agent's own tools. This executes user code, so only commands that run agents call it."""

import contextvars
import sys
import threading
import time
import traceback
import types
import zlib
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from devkit.agents import environment
from devkit.agents.definitions.agent_repository import list_plugin_files, list_python_files
from devkit.agents.plugins.kit import BaseKit
from devkit.agents.plugins.tools import RegisteredTool
from devkit.agents.threads.records import AgentChoice
from devkit.project import Checkout

LOAD_TIMEOUT_SECONDS = 60


class LoadedPlugins(msgspec.Struct):
    tools: dict[str, RegisteredTool] = {}
    modes: dict[str, AgentChoice] = {}
    problems: list[str] = []


class _PluginLoad(NamedTuple):
    source: bytes
    deadline: float
    kit: Future[BaseKit]


_latest_loads: dict[Path, _PluginLoad] = {}
_lock = threading.Lock()
_loading_paths: contextvars.ContextVar[tuple[Path, ...]] = contextvars.ContextVar("loading_paths", default=())


def load_plugin_files(
    checkout: Checkout, create_kit: Callable[[], BaseKit], agent_directory: str | None
) -> LoadedPlugins:
    """A file is executed again only when it has changed. One that fails is omitted, and named in `problems`."""
    tool_files = list_python_files(Path(agent_directory, "tools")) if agent_directory else []
    loaded = LoadedPlugins()
    for path in [*list_plugin_files(checkout), *tool_files]:
        if path in _loading_paths.get():  # it asked for another plugin's mode, which loads them all
            continue
        try:
            kit = _load_file(path, create_kit, is_tool=path in tool_files)
        except (Exception, SystemExit) as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
            location = checkout.format_path(path) + (f":{lines[-1]}" if lines else "")
            reason = getattr(error, "message", None) or f"{type(error).__name__}: {error}"
            loaded.problems.append(environment.try_load_project(checkout).mask(f"{location} did not load: {reason}"))
            continue
        for name in [*(kit.tools.keys() & loaded.tools.keys()), *(kit.modes.keys() & loaded.modes.keys())]:
            loaded.problems.append(f"{checkout.format_path(path)} registers {name} again, and replaces the earlier one")
        loaded.tools |= kit.tools
        loaded.modes |= kit.modes
    return loaded


def _load_file(path: Path, create_kit: Callable[[], BaseKit], *, is_tool: bool) -> BaseKit:
    """The file executes in its own thread, so that one that hangs blocks its callers only until its deadline."""
    source = path.read_bytes()
    with _lock:
        load = _latest_loads.get(path)
        if not load or load.source != source or (load.kit.done() and load.kit.exception()):
            kit = create_kit()
            load = _latest_loads[path] = _PluginLoad(source, time.monotonic() + LOAD_TIMEOUT_SECONDS, Future())
            execute_file = partial(_execute_file, path, load, kit, path.stem if is_tool else None)
            threading.Thread(target=contextvars.copy_context().run, args=(execute_file,), daemon=True).start()
    if not wait([load.kit], max(0, load.deadline - time.monotonic())).done:
        raise TimeoutError(f"it was still running after {LOAD_TIMEOUT_SECONDS} s")
    return load.kit.result()


def _execute_file(path: Path, load: _PluginLoad, kit: BaseKit, tool_name: str | None) -> None:
    module = types.ModuleType(f"devkit_plugin_{zlib.crc32(bytes(path)):08x}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses look their module up there
    _loading_paths.set((*_loading_paths.get(), path))
    try:
        with kit.activate():
            exec(compile(load.source, path, "exec", dont_inherit=True), module.__dict__)
            _register_module(module, kit, tool_name)
        load.kit.set_result(kit)
    except BaseException as error:
        load.kit.set_exception(error if isinstance(error, Exception | SystemExit) else RuntimeError(repr(error)))


def _register_module(module: types.ModuleType, kit: BaseKit, tool_name: str | None) -> None:
    if hasattr(module, "register"):
        if isinstance(result := module.register(kit), types.CoroutineType):
            result.close()
            raise TypeError("register(kit) must not be async")
    elif tool_name and hasattr(module, "execute"):
        description = getattr(module, "description", None) or module.execute.__doc__ or module.__doc__ or tool_name
        kit.register_tool(tool_name, description, getattr(module, "input_schema", {}), module.execute)
    else:
        raise TypeError(f"it defines no {'execute(input, ctx)' if tool_name else 'register(kit)'}")
