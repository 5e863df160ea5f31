"""Installs the connection guard in each Python process of a project's login command, which has this on PYTHONPATH."""

import importlib.machinery
import importlib.util
import os
import sys

_DIRECTORY = os.path.dirname(os.path.abspath(__file__))


def _execute_module(spec: importlib.machinery.ModuleSpec):
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _DIRECTORY]
_guard_path = os.path.join(os.path.dirname(_DIRECTORY), "connection_guard.py")
_execute_module(importlib.util.spec_from_file_location("devkit_login.connection_guard", _guard_path)).install_guard()
# This module shadows the interpreter's or the project's own, which must still run.
_shadowed = importlib.machinery.PathFinder.find_spec("sitecustomize")
if _shadowed:
    _execute_module(_shadowed)
