"""Reads the app's source for the session keys that it writes and reads."""

from __future__ import annotations

import ast
import datetime
import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any, NamedTuple

from .source import iterate_app_sources

# The only calls that are evaluated: they read the clock and change nothing.
_PURE_CALLS = {"time", "now", "utcnow", "timestamp", "isoformat", "timedelta", "total_seconds", "int", "float", "str"}
_FUNCTION_NODES = (ast.FunctionDef, ast.AsyncFunctionDef)


class UnknownValueError(Exception):
    """The value depends on the state of the running app."""


class SessionWrite(NamedTuple):
    key: str
    value: ast.expr
    origin: ast.expr  # what was assigned to `value`, if that is a local name
    module: ModuleType


class SessionAccesses:
    def __init__(self) -> None:
        self.writes: list[tuple[str, list[SessionWrite]]] = []  # by function
        self.reads: dict[str, bool] = {}  # each key, and whether its value is used as a dict
        for module, source in iterate_app_sources():
            if re.search(r"session\s*[\[.]", source):
                for node in ast.walk(ast.parse(source)):
                    if isinstance(node, _FUNCTION_NODES):
                        self._scan_function(node, module)

    def _scan_function(self, function: ast.FunctionDef | ast.AsyncFunctionDef, module: ModuleType) -> None:
        nodes = list(_walk_function_body(function))
        assigned = {
            target.id: node.value
            for node in nodes
            if isinstance(node, (ast.Assign, ast.NamedExpr))
            for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
            if isinstance(target, ast.Name)
        }
        for parameter in function.args.args:
            if parameter.arg == "user" and get_trailing_name(parameter.annotation) == "str":
                assigned.setdefault(parameter.arg, ast.Name("username", ast.Load()))

        def resolve_origin(node: ast.expr) -> ast.expr:
            return assigned.get(node.id, node) if isinstance(node, ast.Name) else node

        writes = []
        for node in nodes:
            for key, value in _list_session_writes(node):
                if name := _evaluate_key(key, module):
                    writes.append(SessionWrite(name, value, resolve_origin(value), module))
            if not (lookup := _parse_lookup(node)):
                continue
            if _is_session(lookup[0]) and (name := _evaluate_key(lookup[1], module)):
                self.reads.setdefault(name, False)
            elif (
                (inner := _parse_lookup(resolve_origin(lookup[0])))
                and _is_session(inner[0])
                and (name := _evaluate_key(inner[1], module))
            ):
                self.reads[name] = True
        self.writes.append((function.name, writes))


def _walk_function_body(parent: ast.AST) -> Iterator[ast.AST]:
    for node in ast.iter_child_nodes(parent):
        if not isinstance(node, _FUNCTION_NODES):
            yield node
            yield from _walk_function_body(node)


def _list_session_writes(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    """The keys and values of `session[key] = value` and of `session.update(…)`."""
    if isinstance(node, ast.Assign):
        yield from (
            (target.slice, node.value)
            for target in node.targets
            if isinstance(target, ast.Subscript) and _is_session(target.value)
        )
    elif isinstance(node, ast.Call) and re.search(r"\bsession\.update$", ast.unparse(node.func)):
        yield from ((ast.Constant(keyword.arg), keyword.value) for keyword in node.keywords)
        for table in node.args:
            if isinstance(table, ast.Dict):
                yield from ((key, table.values[index]) for index, key in enumerate(table.keys) if key)


def _parse_lookup(node: ast.AST) -> tuple[ast.expr, ast.expr] | None:
    """The two sides of `table[key]` or `table.get(key)`."""
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
        return node.value, node.slice
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "get" and node.args:
        return node.func.value, node.args[0]
    return None


def _is_session(node: ast.expr) -> bool:
    return getattr(node, "attr", getattr(node, "id", None)) == "session"


def _evaluate_key(node: ast.expr, module: ModuleType) -> str | None:
    try:
        key = evaluate_constant(ast.fix_missing_locations(node), module)
    except UnknownValueError:
        return None
    return key if isinstance(key, str) else None


def get_trailing_name(node: Any) -> str:
    """`email` for each of `email`, `user.email`, `form["email"]` and `form.get("email").strip()`."""
    if lookup := _parse_lookup(node):
        return get_trailing_name(lookup[1] if isinstance(lookup[1], ast.Constant) else lookup[0])
    if isinstance(node, ast.Call):
        if get_trailing_name(node.func) in ("dict", "asdict", "str", "int") and node.args:
            return get_trailing_name(node.args[0])
        return get_trailing_name(node.func.value) if isinstance(node.func, ast.Attribute) else ""
    if isinstance(node, ast.Constant):
        return node.value if isinstance(node.value, str) else ""
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))


def evaluate_constant(node: ast.expr, module: ModuleType) -> Any:
    """The value of an expression made of constants and the clock."""
    for part in ast.walk(node):
        if isinstance(part, ast.Call) and get_trailing_name(part.func) not in _PURE_CALLS:
            raise UnknownValueError
    try:
        value = eval(compile(ast.Expression(node), "<session>", "eval"), dict(vars(module)))
    except Exception:
        raise UnknownValueError from None
    if not isinstance(value, (str, int, float, datetime.datetime, type(None))):
        raise UnknownValueError
    return value
