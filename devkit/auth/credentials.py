"""What a login command prints, and how it becomes cookies."""

import base64
import json
import re
import time
from contextlib import suppress
from typing import Any

import msgspec

from devkit.core.errors import ProjectError

OUTPUT_EXAMPLE = '{"cookies": {"sid": "…"}, "local_storage": {"token": "…"}}'
MAX_COOKIE_BYTES = 4096  # browsers silently drop a larger cookie
_COOKIE_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z:-]+")
_COOKIE_VALUE = re.compile(r"[ -:<-~]*")
_JWT = re.compile(r"eyJ[\w-]+\.(eyJ[\w-]+)\.")


class Cookie(msgspec.Struct, frozen=True):
    """An empty `value` removes the cookie. `http_only` is off by default, since some apps' scripts read the session."""

    value: str
    path: str = "/"
    max_age: int | None = None
    http_only: bool = False

    def format_header(self, name: str) -> str:
        parts = [f"{name}={self.value}", f"Path={self.path}", "SameSite=Lax"]
        if (max_age := self.max_age if self.value else 0) is not None:
            parts.append(f"Max-Age={max_age}")
        if self.http_only:
            parts.append("HttpOnly")
        if is_secure(name):
            parts.append("Secure")
        return "; ".join(parts)


def is_secure(name: str) -> bool:
    """Whether the prefix of `name` requires Secure. Some clients would not send a Secure cookie to http://localhost."""
    return name.lower().startswith(("__secure-", "__host-"))


class LoginFailure(msgspec.Struct):
    code: str
    message: str
    fix: str = ""
    users: list[str] = []


class LoginCommandOutput(msgspec.Struct):
    cookies: dict[str, str | int | Cookie | None] = {}
    local_storage: dict[str, Any] = {}
    expires_in: float | None = None
    users: list[str] = []
    error: LoginFailure | str | None = None


class Credentials(msgspec.Struct):
    """A change to a browser's cookies and local storage. In `local_storage`, None removes a key."""

    cookies: dict[str, Cookie] = {}
    local_storage: dict[str, str | None] = {}
    expires: float = float("inf")
    users: list[str] = []

    def is_empty(self) -> bool:
        return not any(cookie.value for cookie in self.cookies.values()) and not any(self.local_storage.values())

    def format_cookie_header(self) -> str:
        return "; ".join(f"{name}={cookie.value}" for name, cookie in self.cookies.items() if cookie.value)


def create_output_error(reason: str) -> ProjectError:
    """The error never quotes the command's output, which may contain a session."""
    return ProjectError("bad-login-reply", f"the login command {reason}", f"have it print {OUTPUT_EXAMPLE}")


def parse_output(output: str) -> LoginCommandOutput:
    """Find the JSON object in `output`, which may have other lines, such as npm's banner or a logger's JSON."""
    output = output.lstrip("\ufeff").strip() or "{}"
    parsed, failure_reason = None, "printed something that is not a JSON object"
    for start in [each.start() for each in re.finditer(r"^\{", output, re.M)][-50:]:
        try:
            parsed = msgspec.convert(json.JSONDecoder().raw_decode(output, start)[0], LoginCommandOutput)
        except msgspec.ValidationError as error:
            parsed, failure_reason = None, f"printed JSON of another form: {error}"
        except ValueError, RecursionError:
            continue
        if parsed and parsed != LoginCommandOutput():
            break
    if parsed is None:
        raise create_output_error(failure_reason)
    return parsed


def build_credentials(output: LoginCommandOutput) -> Credentials:
    cookies = {
        name: value if isinstance(value, Cookie) else Cookie("" if value is None else str(value))
        for name, value in output.cookies.items()
    }
    for name, cookie in cookies.items():
        if not (
            _COOKIE_NAME.fullmatch(name)
            and _COOKIE_VALUE.fullmatch(cookie.value + cookie.path)
            and cookie.path[:1] == "/"
        ):
            raise create_output_error(
                f"gave the cookie {name!r} a character that cookies cannot hold; percent-encode it"
            )
        if len(name) + len(cookie.value) > MAX_COOKIE_BYTES:
            raise create_output_error(
                f"gave the cookie {name!r} more than {MAX_COOKIE_BYTES} bytes, which browsers drop"
            )
    storage = {
        key: value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()
        for key, value in output.local_storage.items()
    }
    lifetimes = [output.expires_in, *(cookie.max_age for cookie in cookies.values() if cookie.value)]
    expiry_times = [time.time() + seconds for seconds in lifetimes if seconds is not None]
    for value in (*(cookie.value for cookie in cookies.values()), *storage.values()):
        expiry_times += _list_token_expiries(value or "")
    return Credentials(cookies, storage, min(expiry_times, default=float("inf")), output.users)


def _list_token_expiries(value: str) -> list[float]:
    """The `exp` claim of a JSON Web Token in `value`, if there is one."""
    with suppress(ValueError, KeyError, TypeError):
        if token := _JWT.search(value):
            return [float(msgspec.json.decode(base64.urlsafe_b64decode(token[1] + "=="))["exp"])]
    return []
