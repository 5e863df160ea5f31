"""Signs in to a Starlette or FastAPI app by sending a request through its own SessionMiddleware."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import inspect
import os
from collections.abc import Callable
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response

from . import loading, session_keys, users
from .protocol import (
    MAX_USERS,
    LoginError,
    LoginRequest,
    LoginResponse,
    create_signed_out_error,
    create_step_up_error,
    parse_set_cookie_headers,
)


def load_adapter(login: LoginRequest) -> StarletteAdapter:
    with contextlib.suppress(ImportError):
        import uvicorn

        uvicorn.run = loading.intercept_server_start
    middleware = _find_session_middleware(loading.load_app(login, Starlette))
    users.check_databases()
    if middleware is None:
        raise LoginError("login-setup", "the app has no SessionMiddleware", 'use `login = { command = "…" }`')
    login.require_stable_secret(middleware.signer.secret_key)
    return StarletteAdapter(middleware)


class StarletteAdapter:
    def __init__(self, middleware: Any) -> None:
        self._middleware = middleware
        self._session_values: users.UserRecord = {}  # empty for `logout`

    def run_action(self, login: LoginRequest) -> LoginResponse:
        if login.email and login.action in ("login", "check"):
            user = users.find_user(login)
            if template := login.options.get("session"):
                self._session_values = session_keys.fill_placeholders(template, user)
            else:
                self._session_values = session_keys.infer_identity_values(user)
        if login.action == "check":
            return {"users": [users.get_username(user) for user in users.search_users(login) or []][:MAX_USERS]}
        callback = functools.partial(_elevate_session, login) if login.action == "sudo" else self._replace_session
        return parse_set_cookie_headers(asyncio.run(_run_in_middleware(self._middleware, login, callback)))

    def identify_session(self, login: LoginRequest) -> str | None:
        session: dict[str, Any] = {}
        asyncio.run(_run_in_middleware(self._middleware, login, lambda request: session.update(request.session)))
        return users.compute_identity(users.find_user(login), session, self._session_values)

    def close_connections(self) -> None:
        users.close_connections()

    def _replace_session(self, request: Request) -> None:
        request.session.clear()
        request.session.update(self._session_values)


def _elevate_session(login: LoginRequest, request: Request) -> Any:
    """Returns the result of the `sudo` hook, which may be awaitable."""
    if not request.session:
        raise create_signed_out_error()
    if hook := login.load_hook("sudo"):
        return hook(request)
    if not session_keys.elevate_session(login, request.session, {}):
        raise create_step_up_error()
    return None


def _find_session_middleware(app: Any) -> Any:
    """An instance with the app's settings, whether it is around the app, in its stack or on a mounted app."""
    for layer in loading.iterate_app_layers(app):
        if hasattr(layer, "session_cookie") and hasattr(layer, "signer"):
            return layer
        for entry in getattr(layer, "user_middleware", ()):
            if any(base.__name__ == "SessionMiddleware" for base in getattr(entry.cls, "__mro__", ())):
                options = entry.kwargs if hasattr(entry, "kwargs") else entry.options
                return entry.cls(None, *getattr(entry, "args", ()), **options)
        for route in getattr(layer, "routes", ()):
            if hasattr(route, "routes") and (middleware := _find_session_middleware(getattr(route, "app", None))):
                return middleware
    return None


async def _run_in_middleware(middleware: Any, login: LoginRequest, callback: Callable[[Request], Any]) -> list[str]:
    headers: list[str] = []

    async def handle_request(scope: Any, receive: Any, send: Any) -> None:
        if inspect.isawaitable(result := callback(Request(scope))):
            await result
        await Response(status_code=204)(scope, receive, send)

    async def collect_cookies(message: Any) -> None:
        headers.extend(value.decode() for name, value in message.get("headers", ()) if name == b"set-cookie")

    middleware.app = handle_request
    scope = {"type": "http", "method": "GET", "path": "/", "headers": [(b"cookie", os.fsencode(login.cookie))]}
    await middleware(scope, None, collect_cookies)
    return headers
