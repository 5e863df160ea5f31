"""Loads a library without the submodules that devkit does not use. For libtmux, this is four times faster."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType


@contextmanager
def defer_imports_of(*patterns: str) -> Iterator[None]:
    """Treat top-level imports as `lazy import` in each module that this block loads and a glob in `patterns` names.

    This sets the module's `__lazy_modules__`. `sys.set_lazy_imports` would affect every module, in every thread.
    """
    finder = _Finder(patterns)
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


class _Finder:
    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = patterns

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        is_deferred = any(fnmatchcase(name, pattern) for pattern in self._patterns)
        spec = PathFinder.find_spec(name, path) if is_deferred else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__lazy_modules__"] = _AllModules()
        super().exec_module(module)


class _AllModules:
    def __contains__(self, name: str) -> bool:
        return True
