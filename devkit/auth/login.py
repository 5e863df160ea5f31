"""Runs a login command: the project's own, or one of the adapters that devkit ships."""

import re
import shlex
import shutil
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import msgspec

from devkit.auth import app_server
from devkit.auth.credentials import (
    Cookie,
    Credentials,
    LoginFailure,
    build_credentials,
    create_output_error,
    parse_output,
)
from devkit.auth.database_policy import DatabasePolicy
from devkit.auth.options import read_login_options
from devkit.auth.session_verifier import SessionVerifier
from devkit.core import storage
from devkit.core.errors import DevkitError, ProjectError, UsageError, find_closest_match
from devkit.core.log.writer import strip_control_codes
from devkit.core.subprocesses import build_shell_argv, run_command
from devkit.frameworks import registry
from devkit.project import Project
from devkit.project.config import LoginCommand
from devkit.services.environment import build_environment

Action = Literal["login", "logout", "sudo", "check"]
LOGIN_TIMEOUT_SECONDS = 60
MAX_EMAIL_LENGTH = 320
_ADAPTER_DIRECTORY = Path(__file__).parent / "adapters"
# The protocol gives a project's command no way but its message to tell an unknown user from another failure.
_UNKNOWN_USER_MESSAGE = re.compile(r"\b(no|unknown|invalid)( such)? (user|account)|user\b.* not (found|exist)", re.I)


class ClientInfo(msgspec.Struct, frozen=True):
    """The browser on whose behalf the command runs."""

    origin: str
    cookie: str = ""
    user_agent: str = ""


class IssuedNames(storage.VersionedStruct):
    """The names, never the values, of the cookies and storage keys that sign-ins have set, for sign-out to remove."""

    cookies: dict[str, str] = {}  # name to path
    local_storage: set[str] = set()


def validate_email(email: str) -> str:
    """Return `email` without surrounding whitespace. It may be any name that fits on one line of a variable."""
    email = email.strip()
    if not email or len(email) > MAX_EMAIL_LENGTH or not email.isprintable():
        raise UsageError(
            "bad-user",
            f"a user is an email or a username of 1 to {MAX_EMAIL_LENGTH} printable characters",
            "name one, such as admin@example.test",
        )
    return email


def _resolve_python(project: Project, python: str, server: app_server.AppServer) -> str:
    """`python` is a path from the project's root, or a name on the PATH of `server`."""
    if program := shutil.which(project.root / python if "/" in python else python, path=server.env.get("PATH")):
        return str(program)
    raise UsageError(
        "login-setup",
        f"dev.login_options.python is {python!r}, which is no program",
        f"correct it in {project.config_source}, or remove it to use the server's own, {server.interpreter}",
    )


class CommandLogin:
    """Runs the actions of the login protocol against the app as it runs now. Not for `login = "app"`."""

    def __init__(self, project: Project, origin: str = "", timeout: float = LOGIN_TIMEOUT_SECONDS) -> None:
        """Of several apps, `origin` selects one."""
        self._project, self._timeout = project, timeout
        configured = project.config.dev.login
        self._is_adapter = not isinstance(configured, LoginCommand)
        if isinstance(configured, LoginCommand):
            self.kind, self.service = "command", ""
            self._argv = build_shell_argv(configured.command)
            self._cwd, self._env = project.root, build_environment(project, None)
            return
        options = read_login_options(project)
        adapter, server = app_server.find_app_server(project, configured, options.service, urlsplit(origin).port)
        self.kind, self.service = adapter.name, server.run.name
        script = str(_ADAPTER_DIRECTORY / adapter.script)
        if adapter.runtime == "javascript":
            self._argv = [server.interpreter, "--no-warnings", script]
        else:
            python = _resolve_python(project, options.python, server) if options.python else server.interpreter
            self._argv = [python, script, adapter.name]
        details = {
            "argv": server.argv,
            "address": server.listener.host,
            "port": server.listener.port,
            "pid": server.listener.pid,
            "users": [user.strip() for user in project.config.dev.users],
            "options": options,
        }
        self._cwd = server.cwd
        self._env = {**server.env, "DEVKIT_LOGIN": msgspec.json.encode(details).decode()}

    def sign_in(self, email: str, client: ClientInfo, verifier: SessionVerifier | None = None) -> Credentials:
        """With `verifier`, an adapter's process may keep running as that verifier."""
        credentials = self._run_action("login", validate_email(email), client, verifier)
        if credentials.is_empty():
            raise create_output_error("set no cookie and no local storage")
        self._record_issued_names(credentials)
        return credentials

    def elevate_session(self, client: ClientInfo) -> Credentials:
        credentials = self._run_action("sudo", "", client)
        self._record_issued_names(credentials)
        return credentials

    def sign_out(self, client: ClientInfo) -> Credentials:
        output, issued = self._run_action("logout", "", client), self._load_issued_names()
        # All that `output` names is removed, so that a command that ignores DEVKIT_ACTION cannot sign the browser in.
        paths = {name: cookie.path for name, cookie in output.cookies.items()} | issued.cookies
        removed_cookies = {name: Cookie("", path) for name, path in paths.items()}
        return Credentials(removed_cookies, dict.fromkeys([*issued.local_storage, *output.local_storage]))

    def list_users(self, email: str | None, client: ClientInfo) -> list[str]:
        """For adapters only. Raises unless `email` could sign in, and creates no session."""
        return self._run_action("check", validate_email(email) if email else "", client).users

    def _load_issued_names(self) -> IssuedNames:
        return storage.load_struct(self._project.state_directory / "login.json", IssuedNames) or IssuedNames()

    def _record_issued_names(self, credentials: Credentials) -> None:
        stored = self._load_issued_names()
        updated = IssuedNames(
            {**stored.cookies, **{name: cookie.path for name, cookie in credentials.cookies.items()}},
            {*stored.local_storage, *credentials.local_storage},
        )
        if updated != stored:
            storage.save_struct(self._project.state_directory / "login.json", updated)

    def _run_action(
        self, action: Action, email: str, client: ClientInfo, verifier: SessionVerifier | None = None
    ) -> Credentials:
        env = {
            **self._env,
            "DEVKIT_ACTION": action,
            "DEVKIT_EMAIL": email,
            "DEVKIT_COOKIE": client.cookie,
            "DEVKIT_USER_AGENT": client.user_agent,
            "DEVKIT_ORIGIN": client.origin,
            "DEVKIT_ROOT": str(self._project.root),
        }
        policy = DatabasePolicy(self._project, self._env)
        with policy.guard_process(registry.get_login_adapter(self.kind) if self._is_adapter else None) as variables:
            run = verifier.run_login if verifier else run_command
            result = run(self._argv, self._cwd, env | variables, self._timeout)
        name = f"{self.kind} sign-in" if self._is_adapter else "the login command"
        if result.exit_code is None:
            raise ProjectError("login-timeout", f"{name} gave no answer in {self._timeout:g} s", "devkit logs --errors")
        if result.exit_code == 0:
            output = parse_output(result.stdout)
            if not (failure := output.error):
                return build_credentials(output)
        else:
            lines = self._project.mask(strip_control_codes(result.stderr)).strip().splitlines()
            failure = "\n".join(line[:300] for line in lines[-15:])
            if self._is_adapter or not failure:
                failure = f"{name} exited with status {result.exit_code}\n{failure}".strip()
        policy.check_blocked_hosts()
        raise self._create_error(LoginFailure("login-failed", failure) if isinstance(failure, str) else failure, email)

    def _create_error(self, failure: LoginFailure, email: str) -> DevkitError:
        project, (code, message, fix, users) = self._project, msgspec.structs.astuple(failure)
        if not self._is_adapter and email and code == "login-failed":
            if _UNKNOWN_USER_MESSAGE.search(message):
                code = "unknown-user"
            users = [] if email in project.config.dev.users else project.config.dev.users
        if code == "unknown-user":
            fix = self._format_seed_instructions(email, users, fix)
            if not users and self._is_adapter:
                message += ", and devkit found no others"
        if users:
            message += f"\nknown users: {', '.join(users)}"
        if not fix and code == "not-signed-in":
            fix = "open /__dev/log-me-in/EMAIL first"
        fix = fix or "correct the cause above, then run `devkit preflight --as EMAIL`"
        error_type = UsageError if code in ("login-setup", "not-signed-in") else ProjectError
        return error_type(code, project.mask(message), project.mask(fix), {"users": users} if users else None)

    def _format_seed_instructions(self, email: str, users: list[str], adapter_fix: str) -> str:
        fix = adapter_fix or f"create {email} in the app; a service's `seed` command can do that for each checkout"
        for name, service in self._project.config.services.items():
            if service.seed:
                command = service.seed if service.cwd == "." else f"cd {shlex.quote(service.cwd)} && {service.seed}"
                if not re.fullmatch(r"[\w./:-]+( [\w./:=-]+)*", command):
                    command = f"sh -c {shlex.quote(command)}"
                fix = f"add {email} to the seed data of {name} and run `devkit exec -- {command}`"
        return f"sign in as {find_closest_match(email, users)}, or {fix}" if users else fix
