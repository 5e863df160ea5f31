"""Signs in with Flask-Login's `login_user`, and lets the app's session interface write the cookie."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import flask
import flask.cli

from . import connection_guard, loading, session_keys, users
from .protocol import (
    MAX_USERS,
    LoginError,
    LoginRequest,
    LoginResponse,
    create_option_error,
    create_signed_out_error,
    parse_set_cookie_headers,
)

_MAX_PROBED_USER_ID = 200


def load_adapter(login: LoginRequest) -> FlaskAdapter:
    flask.Flask.run = loading.intercept_server_start
    if flask.cli.get_load_dotenv():
        flask.cli.load_dotenv()
    layers = loading.iterate_app_layers(loading.load_app(login, flask.Flask))
    app = next(layer for layer in layers if isinstance(layer, flask.Flask))
    users.check_databases()
    _check_session_store(app)
    if not app.secret_key:
        raise LoginError("login-setup", "the app has no secret key, so it has no sessions", "set app.secret_key")
    login.require_stable_secret(app.secret_key)
    app.config["TRUSTED_HOSTS"] = None
    return FlaskAdapter(app)


class FlaskAdapter:
    def __init__(self, app: Any) -> None:
        self._app = app
        self._session_keys: list[str] = []  # those that the last action left in the session

    def run_action(self, login: LoginRequest) -> LoginResponse:
        app = self._app
        with self._enter_request(login):
            if login.action == "check":
                if login.email:
                    _find_user(login, app)
                records = users.search_users(login) or _load_users_by_id(app)[1]
                return {"users": [users.get_username(record) for record in records][:MAX_USERS]}
            {"login": _sign_in, "logout": _sign_out, "sudo": _elevate_session}[login.action](login, app)
            self._session_keys = list(flask.session)
            response = app.process_response(app.response_class(status=204))
            return parse_set_cookie_headers(response.headers.getlist("Set-Cookie"))

    def identify_session(self, login: LoginRequest) -> str | None:
        # A new app context, because one that the app pushed on import would keep the previous user in `g`.
        with self._app.app_context(), self._enter_request(login):
            if not hasattr(self._app, "login_manager"):
                return users.compute_identity(users.find_user(login), flask.session, self._session_keys)
            import flask_login

            user = flask_login.current_user._get_current_object()
            if not user.is_authenticated or not user.is_active:
                return None
            return repr([user.get_id(), users.get_username(users.to_user_record(user))])

    def close_connections(self) -> None:
        users.close_connections()

    @contextlib.contextmanager
    def _enter_request(self, login: LoginRequest) -> Iterator[None]:
        # Flask-Login binds a session to the browser's address and User-Agent.
        headers = {"Cookie": login.cookie, "User-Agent": login.user_agent}
        environ = {"REMOTE_ADDR": login.address}
        with self._app.test_request_context(base_url=login.origin, headers=headers, environ_base=environ):
            with contextlib.suppress(Exception):
                self._app.preprocess_request()  # a user loader may need what these put in `g`
            yield


def _check_session_store(app: Any) -> None:
    """Refuse a Flask-Session store that is in memory or remote. The `check` action would never connect to it."""
    for attribute in getattr(app.session_interface, "__dict__", {}).values():
        if type(attribute).__name__ == "SimpleCache":
            raise LoginError(
                "login-setup",
                "the app keeps its sessions in the server's own memory, where no other process can add one",
                "in the development settings, set SESSION_CACHELIB to a FileSystemCache",
            )
        if type(attribute).__module__.partition(".")[0] in ("redis", "valkey") and hasattr(
            attribute, "connection_pool"
        ):
            connection_guard.check_database(attribute.connection_pool.connection_kwargs.get("host"))


def _sign_in(login: LoginRequest, app: Any) -> None:
    user = _find_user(login, app)
    flask.session.clear()
    if hasattr(app, "login_manager"):
        import flask_login

        if not flask_login.login_user(user):
            raise login.create_inactive_user_error()
    elif "session" not in login.options:
        flask.session.update(session_keys.infer_identity_values(users.to_user_record(user)))
    flask.session.update(session_keys.fill_placeholders(login.options.get("session", {}), users.to_user_record(user)))


def _sign_out(login: LoginRequest, app: Any) -> None:
    flask.session.clear()
    if hasattr(app, "login_manager"):
        import flask_login

        flask_login.logout_user()  # also removes the "remember me" cookie


def _elevate_session(login: LoginRequest, app: Any) -> None:
    user = {}
    if hasattr(app, "login_manager"):
        import flask_login

        if not flask_login.current_user.is_authenticated:
            raise create_signed_out_error()
        flask_login.confirm_login()
        user = users.to_user_record(flask_login.current_user._get_current_object())
    elif not flask.session:
        raise create_signed_out_error()
    if hook := login.load_hook("sudo"):
        users.resolve_coroutine(hook(flask.request))
    else:
        session_keys.elevate_session(login, flask.session, user)


def _find_user(login: LoginRequest, app: Any) -> Any:
    if not hasattr(app, "login_manager"):
        return users.find_user(login)
    if hook := login.load_hook("find_user"):
        if user := users.resolve_coroutine(hook(login.email)):
            return user
        raise login.create_unknown_user_error(login.users)
    records = users.search_users(login)
    for record in records or []:
        if users.has_username(record, login.email):
            # The id in the session is whichever field `get_id` returns.
            for key in (record.get("id"), *record.values()):
                if (user := _load_user(app, key)) and _is_same_user(users.to_user_record(user), record):
                    return user
    loaded_users, loaded_records = _load_users_by_id(app)
    for index, record in enumerate(loaded_records):
        if users.has_username(record, login.email):
            return loaded_users[index]
    if (user := _load_user(app, login.email)) and users.has_username(
        {"id": user.get_id(), **users.to_user_record(user)}, login.email
    ):
        return user
    if records is None and not loaded_records:
        raise create_option_error("found no users, nor where the app keeps them", 'find_user = "module:function"')
    raise login.create_unknown_user_error(
        name for name in map(users.get_username, records or loaded_records) if name != login.email
    )


def _is_same_user(loaded: users.UserRecord, expected: users.UserRecord) -> bool:
    shared_fields = [name for name in (*users.USERNAME_FIELDS, "id") if loaded.get(name) and expected.get(name)]
    return not shared_fields or users.has_username(expected, str(loaded[shared_fields[0]]))


def _load_user(app: Any, key: Any) -> Any:
    try:
        return app.login_manager._user_callback(str(key))
    except Exception:  # loaders assume ids of their own form
        return None


def _load_users_by_id(app: Any) -> tuple[list[Any], list[users.UserRecord]]:
    """Whatever the database is, the app's user loader can fetch its first users by number."""
    loaded_users = [user for number in range(1, _MAX_PROBED_USER_ID + 1) if (user := _load_user(app, number))]
    return loaded_users, [users.to_user_record(user) for user in loaded_users]
