"""Infers a session's keys and values from the app's own lines such as these two:

request.session["user_id"] = user.id
request.session["confirmed_at"] = time.time()
"""

from __future__ import annotations

import ast
import contextlib
import datetime
import re
import time
from collections.abc import MutableMapping
from types import ModuleType
from typing import Any

from .protocol import LoginError, LoginRequest, create_option_error
from .session_uses import SessionAccesses, SessionWrite, UnknownValueError, evaluate_constant, get_trailing_name
from .users import USERNAME_FIELDS, UserRecord, get_username

_USER_NOUN = r"_?(?:(?:current|auth|logged_in)_?)?(?:user|account|member|customer|admin)"
_IDENTITY_KEY = re.compile(_USER_NOUN + r"(_?(id|email|name|info))?|uid|sub|email", re.I)
_USER_RECORD_NAME = re.compile(r"\w*(user|account|profile|claims)s?(_?info|_data|_db)?")
_LOGIN_VIEW_NAME = re.compile(r"log_?in|sign_?in|callback|auth", re.I)
_STEP_UP_KEY = re.compile(
    r"sudo|elevat|step_?up|confirm|reauth|mfa|2fa|otp|two_?factor|passkey|webauthn|verified", re.I
)
_PENDING_STEP_UP_KEY = re.compile(
    r"pending|need|requir|await|attempt|fail|challenge|sent|start|setup|next|email|code|secret", re.I
)
_CREDENTIAL_FIELD = re.compile(r"pass|hash|secret|token|salt", re.I)
_DEADLINE_KEY = re.compile(r"until|expir|deadline", re.I)
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_SUDO_DURATION_SECONDS = 15 * 60


def fill_placeholders(value: Any, user: UserRecord) -> Any:
    """An option's value with `{now}`, `{now_iso}` and the user's fields put in. A lone placeholder keeps its type."""
    if isinstance(value, dict):
        return {key: fill_placeholders(each, user) for key, each in value.items()}
    if isinstance(value, list):
        return [fill_placeholders(each, user) for each in value]
    if not isinstance(value, str):
        return value
    fields = {**user, "now": int(time.time()), "now_iso": datetime.datetime.now().astimezone().isoformat()}
    for name in _PLACEHOLDER.findall(value):
        if name not in fields:
            raise _create_missing_field_error(f"{{{name}}} is not among {', '.join(fields)}", user)
    if match := _PLACEHOLDER.fullmatch(value):
        return _to_json_value(fields[match[1]])
    return _PLACEHOLDER.sub(lambda match: str(fields[match[1]]), value)


def elevate_session(login: LoginRequest, session: MutableMapping[str, Any], user: UserRecord) -> bool:
    """Set the keys in `session` that the app's step-up check sets. Returns False if there are none."""
    values = fill_placeholders(login.options.get("sudo_session", {}), user) or _infer_step_up_values(SessionAccesses())
    session.update(values)
    return bool(values)


def _infer_step_up_values(accesses: SessionAccesses) -> UserRecord:
    def is_step_up_key(key: str) -> bool:
        return bool(_STEP_UP_KEY.search(key)) and not _PENDING_STEP_UP_KEY.search(key)

    values = {}
    writes = [write for _, each in accesses.writes for write in each if is_step_up_key(write.key)]
    for write in writes:
        with contextlib.suppress(UnknownValueError):
            if value := evaluate_constant(write.origin, write.module):
                values[write.key] = value
    if writes:
        return values
    # Only a library writes it. A timestamp is truthy, so it also serves as a flag.
    now = int(time.time())
    keys = filter(is_step_up_key, accesses.reads)
    return {key: now + _SUDO_DURATION_SECONDS if _DEADLINE_KEY.search(key) else now for key in keys}


def infer_identity_values(user: UserRecord) -> UserRecord:
    """What the app's sign-in view would put in the session for this user."""
    accesses = SessionAccesses()
    fields = {
        "sub": get_username(user),
        "name": get_username(user).partition("@")[0],
        "username": get_username(user),
        "email": get_username(user),
    }
    fields.update(user)
    for view, writes in sorted(accesses.writes, key=lambda each: not _LOGIN_VIEW_NAME.search(each[0])):
        writes = [write for write in writes if not _STEP_UP_KEY.search(write.key)]
        identity_writes = [write for write in writes if _is_identity_write(view, write)]
        values = {}
        for write in writes if identity_writes else ():
            try:
                values[write.key] = _evaluate_write(write, fields)
            except UnknownValueError:
                if write in identity_writes:
                    problem = f"the app keeps `{ast.unparse(write.value)}` in session[{write.key!r}]"
                    raise _create_missing_field_error(
                        f"{problem}, and devkit cannot tell what that is for {get_username(user)}", user
                    ) from None
        if any(values[write.key] for write in identity_writes):
            return values
    for key in filter(_IDENTITY_KEY.fullmatch, accesses.reads):
        field = _match_field(key, fields) or ("username" if re.fullmatch(_USER_NOUN, key) else None)
        if not (field or accesses.reads[key]):
            raise _create_missing_field_error(
                f"the app reads session[{key!r}], and devkit cannot tell what that is for {get_username(user)}", user
            )
        return {key: _omit_credentials(fields) if accesses.reads[key] else _to_json_value(fields[str(field)])}
    raise create_option_error(
        "found no line of the app that keeps a user in the session", 'session = { user_id = "{id}" }'
    )


def _is_identity_write(view: str, write: SessionWrite) -> bool:
    if isinstance(write.value, ast.Constant):
        return False
    return bool(
        _IDENTITY_KEY.fullmatch(write.key)
        or (_LOGIN_VIEW_NAME.search(view) and get_trailing_name(write.value) in ("id", *USERNAME_FIELDS))
    )


def _evaluate_write(write: SessionWrite, fields: UserRecord) -> Any:
    # `user = form["email"]` tells more about `user` than its name does; `user = USERS.get(email)` does not.
    is_origin_informative = isinstance(write.origin, ast.Dict) or get_trailing_name(write.origin) in fields
    return _evaluate_for_user(write.key, write.origin if is_origin_informative else write.value, write.module, fields)


def _evaluate_for_user(key: str, node: ast.expr, module: ModuleType, fields: UserRecord) -> Any:
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.Call) and get_trailing_name(node.func) in ("str", "int") and node.args:
        inner = _evaluate_for_user(key, node.args[0], module, fields)
        return str(inner) if get_trailing_name(node.func) == "str" else int(inner)
    if isinstance(node, ast.Dict):
        values = {}
        for index, name in enumerate(map(get_trailing_name, node.keys)):
            try:
                values[name] = _evaluate_for_user(name, node.values[index], module, fields)
            except UnknownValueError:
                if name == "id":
                    raise
                values[name] = None
        return values
    name = get_trailing_name(node)
    if field := _match_field(name, fields):
        return _to_json_value(fields[field])
    if field := _match_field(key, fields):
        return _to_json_value(fields[field])
    return _omit_credentials(fields) if _USER_RECORD_NAME.fullmatch(name.lower()) else evaluate_constant(node, module)


def _match_field(name: str, fields: UserRecord) -> str | None:
    """`id` for `id`, `user_id` and `uid`."""
    suffix = re.sub(rf"^{_USER_NOUN}_?(?=.)|^u(?=id)", "", name.lower())
    return next((each for each in (name, name.lower(), suffix) if each in fields), None)


def _omit_credentials(fields: UserRecord) -> UserRecord:
    """Remove secrets from `fields`, since a signed cookie is not encrypted."""
    return {name: _to_json_value(value) for name, value in fields.items() if not _CREDENTIAL_FIELD.search(name)}


def _to_json_value(value: Any) -> Any:
    """Convert `value` to a type that JSON supports."""
    value = getattr(value, "value", value)  # an Enum's
    return value if isinstance(value, (str, int, float, list, dict, type(None))) else str(value)


def _create_missing_field_error(problem: str, user: UserRecord) -> LoginError:
    account = f'accounts."{get_username(user)}" = {{ id = 1 }}'
    return create_option_error(problem, f'{account} or find_user = "module:function", or the whole of `session`')
