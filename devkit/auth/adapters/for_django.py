"""Signs in with `django.contrib.auth.login`, inside the app's own middleware."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import os
import re
import runpy
import shlex
import sys
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import django
from django.conf import settings
from django.core import management

from . import connection_guard, session_keys, users
from .loading import get_flag_value
from .protocol import (
    MAX_USERS,
    LoginError,
    LoginRequest,
    LoginResponse,
    create_option_error,
    create_signed_out_error,
    create_step_up_error,
    parse_set_cookie_headers,
)

_ESSENTIAL_MIDDLEWARE = re.compile(r"\.(\w*Session|Authentication|Message|OTP|Sudo|Elevate)Middleware$")


class _ManageScriptInterrupted(BaseException):
    """manage.py has prepared the path and the environment, and is about to run a command."""


def load_adapter(login: LoginRequest) -> DjangoAdapter:
    _configure_django(login)
    _check_databases()
    login.require_stable_secret(settings.SECRET_KEY)
    return DjangoAdapter()


class DjangoAdapter:
    def run_action(self, login: LoginRequest) -> LoginResponse:
        from django.contrib import auth
        from django.db import DatabaseError

        if login.action == "logout":
            return _run_in_request(login, auth.logout)
        if login.action == "sudo":
            return _run_in_request(login, lambda request: _elevate_session(login, request))
        try:
            user = _find_user(login) if login.email else None
            if login.action == "check":
                return {"users": _list_usernames()}
            return _run_in_request(login, lambda request: _sign_in(login, request, user))
        except DatabaseError as error:
            fix = f"devkit exec -- {_format_manage_command(login)} migrate"
            raise LoginError("login-failed", f"the app's database is not ready: {error}", fix) from None

    def identify_session(self, login: LoginRequest) -> str | None:
        """Runs no middleware, whose side effects the app would see once more for each page."""
        from django.contrib import auth
        from django.core.cache import caches
        from django.core.cache.backends.locmem import LocMemCache
        from django.test import RequestFactory

        for cache in caches.all():
            if isinstance(cache, LocMemCache):  # `cached_db` would find its own copy of a deleted session there
                cache.clear()
        request = RequestFactory().get("/", HTTP_COOKIE=login.cookie)
        session_key = request.COOKIES.get(settings.SESSION_COOKIE_NAME)
        request.session = importlib.import_module(settings.SESSION_ENGINE).SessionStore(session_key)
        user = auth.get_user(request)
        if not user.is_authenticated:
            return None
        return repr([user.pk, *(getattr(user, name) for name in _get_user_model()[1])])

    def close_connections(self) -> None:
        from django.db import connections

        for connection in connections.all():
            connection.close()
            if hasattr(connection, "close_pool"):
                connection.close_pool()


def _find_manage_script(login: LoginRequest) -> str | None:
    return next(
        (
            argument
            for argument in (*login.argv, "manage.py")
            if argument.endswith("manage.py") and os.path.isfile(argument)
        ),
        None,
    )


def _format_manage_command(login: LoginRequest) -> str:
    root = os.environ["DEVKIT_ROOT"]
    paths = (sys.executable, os.path.abspath(_find_manage_script(login) or "manage.py"))
    return shlex.join(os.path.relpath(path, root) if path.startswith(root + os.sep) else path for path in paths)


def _configure_django(login: LoginRequest) -> None:
    def interrupt_command(*_: Any) -> None:
        raise _ManageScriptInterrupted

    if module := login.options.get("app") or get_flag_value(login.argv, "--settings"):
        os.environ["DJANGO_SETTINGS_MODULE"] = module
    if directory := get_flag_value(login.argv, "--pythonpath", "--app-dir", "--chdir"):
        sys.path.insert(0, os.path.abspath(directory))
    server_module = next(filter(re.compile(r"[\w.]+\.[aw]sgi(:\w+)?").fullmatch, login.argv), None)
    if server_module:
        importlib.import_module(server_module.partition(":")[0])
    elif script := _find_manage_script(login):
        sys.path.insert(0, os.path.dirname(os.path.abspath(script)))
        management.ManagementUtility.execute = interrupt_command
        with contextlib.suppress(_ManageScriptInterrupted):
            runpy.run_path(script, run_name="__main__")
    if not settings.configured and "DJANGO_SETTINGS_MODULE" not in os.environ:
        raise create_option_error("found neither manage.py nor the app's settings", 'app = "mysite.settings"')
    django.setup()
    if not django.apps.apps.is_installed("django.contrib.auth"):
        raise LoginError("login-setup", "django.contrib.auth is not installed", 'use `login = { command = "…" }`')
    uses_cache = settings.SESSION_ENGINE == "django.contrib.sessions.backends.cache"
    if uses_cache and settings.CACHES[settings.SESSION_CACHE_ALIAS]["BACKEND"].endswith("LocMemCache"):
        raise LoginError(
            "login-setup",
            "the app keeps its sessions in the server's own memory, where no other process can add one",
            'in the development settings, set SESSION_ENGINE = "django.contrib.sessions.backends.cached_db"',
        )


def _check_databases() -> None:
    """The guard also checks each connection. This covers those that the current action does not open."""
    for database in settings.DATABASES.values():
        connection_guard.check_django_database(database)
    if re.search(r"\.cache(d_db)?$", settings.SESSION_ENGINE):
        cache = settings.CACHES[settings.SESSION_CACHE_ALIAS]
        if re.search(r"redis|valkey|memcached", cache["BACKEND"], re.I):
            connection_guard.check_location(cache.get("LOCATION"))


def _get_user_model() -> tuple[Any, list[str]]:
    """The user model, and the fields by which a user may be named."""
    model = importlib.import_module("django.contrib.auth").get_user_model()
    existing = {field.name for field in model._meta.fields}
    names = dict.fromkeys((model.get_email_field_name(), model.USERNAME_FIELD))
    return model, [name for name in names if name in existing]


def _list_usernames() -> list[str]:
    model, names = _get_user_model()
    first_users = model._default_manager.order_by("pk")[:MAX_USERS]
    return [str(getattr(user, names[0]) or user.get_username()) for user in first_users if user.is_active]


def _find_user(login: LoginRequest) -> Any:
    model, names = _get_user_model()
    if hook := login.load_hook("find_user"):
        matches = list(filter(None, [users.resolve_coroutine(hook(login.email))]))
    else:
        # A username is unique and an email need not be, so usernames are tried first, and exact matches before others.
        lookups = [name + suffix for suffix in ("", "__iexact") for name in reversed(names)]
        matches = next(filter(None, (_filter_users(model, lookup, login.email) for lookup in lookups)), [])
    if not matches:
        flags = shlex.join(
            f"--{name}={login.email}" for name in names if name in (model.USERNAME_FIELD, *model.REQUIRED_FIELDS)
        )
        raise login.create_unknown_user_error(
            _list_usernames(), f"run `devkit exec -- {_format_manage_command(login)} createsuperuser --noinput {flags}`"
        )
    active = [user for user in matches if user.is_active]
    if not active:
        raise login.create_inactive_user_error()
    if len(active) > 1:
        choices = ", ".join(str(user.get_username()) for user in active)
        raise LoginError("login-failed", f"several users have the email {login.email}", f"sign in as one of {choices}")
    return active[0]


def _filter_users(model: Any, lookup: str, value: str) -> list[Any]:
    try:
        return list(model._default_manager.filter(**{lookup: value})[:MAX_USERS])
    except (ValueError, django.core.exceptions.ValidationError):  # the field holds numbers or UUIDs
        return []


def _sign_in(login: LoginRequest, request: Any, user: Any) -> None:
    from django.contrib import auth

    # Some backends only veto or grant permissions, and cannot load a user on the next request.
    for backend in settings.AUTHENTICATION_BACKENDS:
        if getattr(auth.load_backend(backend), "get_user", lambda _: None)(user.pk) is not None:
            auth.login(request, user, backend)
            request.session.update(
                session_keys.fill_placeholders(login.options.get("session", {}), users.to_user_record(user))
            )
            return
    raise LoginError(
        "login-failed", f"no authentication backend accepts {login.email}", "check AUTHENTICATION_BACKENDS"
    )


def _elevate_session(login: LoginRequest, request: Any) -> None:
    if not request.user.is_authenticated:
        raise create_signed_out_error()
    if hook := login.load_hook("sudo"):
        users.resolve_coroutine(hook(request))
        return
    importlib.import_module(settings.ROOT_URLCONF)  # loads the views, whose source has the session's keys
    is_elevated = session_keys.elevate_session(login, request.session, users.to_user_record(request.user._wrapped))
    installed = django.apps.apps.is_installed
    if installed("allauth.account"):
        flows = importlib.import_module("allauth.account.internal.flows.login")
        # allauth added the `user` parameter in 65.10.
        takes_user = "user" in inspect.signature(flows.record_authentication).parameters
        arguments = (request, request.user) if takes_user else (request,)
        flows.record_authentication(*arguments, method="password", reauthenticated=True)
        is_elevated = True
    if installed("django_otp"):
        otp = importlib.import_module("django_otp")
        device = next(iter(otp.devices_for_user(request.user)), None)
        if device is None and not is_elevated:
            raise LoginError("login-failed", f"{request.user} has no confirmed OTP device", "add one to the seed data")
        otp.login(request, device)
        is_elevated = True
    if not is_elevated:
        raise create_step_up_error()


def _run_in_request(login: LoginRequest, callback: Callable[[Any], None]) -> LoginResponse:
    from django.core.handlers.base import BaseHandler
    from django.http import HttpResponse
    from django.test import RequestFactory

    outcomes: list[Exception | None] = []

    class Handler(BaseHandler):
        def _get_response(self, request: Any) -> Any:
            try:
                if not hasattr(request, "session"):
                    raise LoginError(
                        "login-setup", "the app has no SessionMiddleware", 'use `login = { command = "…" }`'
                    )
                callback(request)
                outcomes.append(None)
            except Exception as error:  # Django would turn it into a page
                outcomes.append(error)
            return HttpResponse(status=204)

    origin = urlsplit(login.origin)
    headers = {"HTTP_HOST": origin.netloc, "HTTP_COOKIE": login.cookie, "HTTP_USER_AGENT": login.user_agent}
    settings.ALLOWED_HOSTS = ["*"]
    # Middleware may respond by itself, as one that sends every visitor to the sign-in page does.
    for middleware in (settings.MIDDLEWARE, list(filter(_ESSENTIAL_MIDDLEWARE.search, settings.MIDDLEWARE))):
        settings.MIDDLEWARE = middleware
        handler = Handler()
        handler.load_middleware()
        request = RequestFactory().get("/", secure=origin.scheme == "https", REMOTE_ADDR=login.address, **headers)
        response = handler._middleware_chain(request)
        if outcomes:
            break
    if error := next(iter(outcomes), RuntimeError(f"the app's middleware answered {response.status_code}")):
        raise error
    return parse_set_cookie_headers(morsel.OutputString() for morsel in response.cookies.values())
