"""The request that devkit sends to an adapter, and the forms of the response."""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Iterable
from http.cookies import SimpleCookie
from typing import Any, Protocol

from .source import import_object, iterate_app_sources

LoginResponse = dict[str, Any]
MAX_USERS = 20


class LoginError(Exception):
    def __init__(self, code: str, message: str, fix: str = "", users: Iterable[str] = ()) -> None:
        self.code, self.message, self.fix, self.users = code, message, fix, list(users)[:MAX_USERS]


def create_option_error(problem: str, example: str) -> LoginError:
    return LoginError("login-setup", problem, f"in devkit.toml, under [dev.login_options], set {example}")


def create_signed_out_error() -> LoginError:
    return LoginError("not-signed-in", "nobody is signed in, so there is no session to elevate")


def create_step_up_error() -> LoginError:
    return create_option_error(
        "found no step-up check in the app that sudo could pass",
        'sudo_session = { confirmed_at = "{now}" }, or sudo = "module:function"',
    )


class Adapter(Protocol):
    """Each `for_FRAMEWORK` module has a function `load_adapter(login)`, which loads the app and returns one."""

    def run_action(self, login: LoginRequest) -> LoginResponse: ...

    def identify_session(self, login: LoginRequest) -> str | None:
        """A value that is the same while `login.cookie` signs in the same user, or None if it signs in nobody."""

    def close_connections(self) -> None:
        """Called after `identify_session`: an open connection blocks DROP DATABASE, or reads a deleted file."""


class LoginRequest:
    """Besides the public actions there is `check`, which finds users and creates no session."""

    def __init__(self, framework: str) -> None:
        self.framework = framework
        self._environment, self._working_directory = dict(os.environ), os.getcwd()
        self.action = os.environ["DEVKIT_ACTION"]
        self.email = os.environ["DEVKIT_EMAIL"]
        self.cookie = os.environ["DEVKIT_COOKIE"]
        self.user_agent = os.environ["DEVKIT_USER_AGENT"]
        self.origin = os.environ["DEVKIT_ORIGIN"]
        details = json.loads(os.environ["DEVKIT_LOGIN"])
        self.argv: list[str] = details["argv"]
        self.address: str = details["address"]
        self.users: list[str] = details["users"]
        self.options: dict[str, Any] = details["options"]

    def load_hook(self, option: str) -> Any:
        """The app's function that an option names, if it is set."""
        if option not in self.options:
            return None
        try:
            return import_object(self.options[option])
        except (ImportError, AttributeError, ValueError) as error:
            raise create_option_error(f"cannot load `{option}`: {error}", f'{option} = "module:function"') from None

    def create_unknown_user_error(self, known_users: Iterable[str], fix: str = "") -> LoginError:
        return LoginError("unknown-user", f"the app has no user {self.email}", fix, known_users)

    def create_inactive_user_error(self) -> LoginError:
        return LoginError("login-failed", f"{self.email} is not active", "activate that user, or choose another")

    def require_stable_secret(self, secret: str | bytes) -> None:
        """Raise if `secret` is random on each start: it then differs from the server's, which rejects the cookie."""
        text = secret if isinstance(secret, str) else secret.decode("latin-1")
        digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
        if self.action == "key":
            raise LoginError("key", digest)
        if self.action not in ("login", "check") or text in os.environ.values():
            return
        if any(text in source for _, source in iterate_app_sources()):
            return
        second_run = subprocess.run(
            [sys.executable, os.path.join(os.path.dirname(__file__), "run.py"), self.framework],
            env={**self._environment, "DEVKIT_ACTION": "key"},
            cwd=self._working_directory,
            capture_output=True,
            text=True,
        )
        if second_run.returncode == 0 and digest not in second_run.stdout:
            raise LoginError(
                "login-setup",
                "the app draws a new secret key each time it starts, so no other process can sign its sessions",
                'have it read the key from the environment, and put secrets = ["SECRET_KEY"] in devkit.toml',
            )


def parse_set_cookie_headers(headers: Iterable[str]) -> LoginResponse:
    """Set-Cookie headers as a response. Domain is dropped, since the cookie is for whichever local host is in use."""
    cookies: LoginResponse = {}
    for header in headers:
        # SimpleCookie would take an attribute that it does not know for a second cookie.
        parts = [part for part in header.split(";") if part.strip().lower() != "partitioned"]
        for name, morsel in SimpleCookie(";".join(parts)).items():
            is_expired = " 1970 " in morsel["expires"]
            cookies[name] = {
                "value": "" if is_expired else morsel.coded_value,
                "path": morsel["path"] or "/",
                "max_age": int(morsel["max-age"]) if morsel["max-age"] else None,
                "http_only": bool(morsel["httponly"]),
            }
    return {"cookies": cookies}
