"""The app's own modules, as opposed to the libraries that it uses."""

from __future__ import annotations

import functools
import importlib
import os
import sys
import sysconfig
from collections.abc import Iterator
from types import ModuleType
from typing import Any

_EXCLUDED_DIRECTORIES = (sysconfig.get_path("stdlib") + os.sep, os.path.dirname(__file__) + os.sep)


def iterate_app_modules() -> Iterator[ModuleType]:
    for module in list(sys.modules.values()):
        # Asking a lazy module for an attribute would load it.
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        if (
            file
            and file.endswith(".py")
            and "-packages" + os.sep not in file
            and not file.startswith(_EXCLUDED_DIRECTORIES)
        ):
            yield module


def iterate_app_sources() -> Iterator[tuple[ModuleType, str]]:
    for module in iterate_app_modules():
        yield module, read_module_source(module)


def read_module_source(module: ModuleType) -> str:
    with open(str(module.__file__), encoding="utf-8-sig", errors="replace") as file:
        return file.read()


def import_object(name: str) -> Any:
    """The object that `package.module:name` or `package.module.name` stands for."""
    module, _, path = name.rpartition(":" if ":" in name else ".")
    return functools.reduce(getattr, path.split("."), importlib.import_module(module))
