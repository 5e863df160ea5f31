"""Checks whether a checkout is ready to be worked on. It starts no service."""

import shlex
from collections.abc import Iterator
from functools import partial

from devkit.browser import executable
from devkit.core.log.writer import strip_control_codes
from devkit.core.subprocesses import run_command
from devkit.diagnostics.report import Check, Diagnosis, PreflightResult
from devkit.diagnostics.runner import CheckTask, run_checks
from devkit.project import Project, envfile
from devkit.project.config import DAEMON_NAME
from devkit.services import secrets, tmux
from devkit.services.environment import build_environment
from devkit.services.status import get_status
lazy from devkit.auth.login import validate_email
lazy from devkit.auth.modes import create_login_mode

_TIMEOUT_SECONDS = 30
_BUILT_IN_NAMES = {"keys", "secret", "required", "services", "service", "door", "tmux", "browser", "user", "project"}


def run_preflight(project: Project, user: str | None) -> PreflightResult:
    dev = project.config.dev
    user = next((validate_email(email) for email in (dev.users if user is None else [user])), None)
    tasks = [
        CheckTask("keys", partial(_check_keys, project), _TIMEOUT_SECONDS),
        CheckTask("services", partial(_check_services, project), _TIMEOUT_SECONDS),
        CheckTask("tmux", partial(_check_tmux, project), _TIMEOUT_SECONDS),
        CheckTask("browser", partial(_check_browser, project), _TIMEOUT_SECONDS),
    ]
    if user or dev.login:
        tasks.append(CheckTask("user", partial(_check_user, project, user), _TIMEOUT_SECONDS))
    for name, config in dev.checks.items():
        tasks.append(CheckTask(_format_label(name), partial(_run_project_check, project, name, user), config.timeout))
    checks = [
        Check(
            diagnosis.name, diagnosis.ok, project.mask(diagnosis.detail), diagnosis.fix and project.mask(diagnosis.fix)
        )
        for diagnosis in run_checks(tasks)
    ]
    return PreflightResult(ok=all(check.ok for check in checks), user=user, checks=checks)


def _check_keys(project: Project) -> Iterator[Diagnosis]:
    """Reports the names of the keys, never their values."""
    config = project.config
    missing_keys = secrets.list_missing_keys(project, [*config.secrets, *config.required])
    for key in dict.fromkeys([*config.secrets, *config.required]):
        name = f"{'required' if key in config.required else 'secret'}:{key}"
        if key not in missing_keys:
            yield Diagnosis.from_success(name, "is set")
        elif key in config.required:
            fix = f"ask for it, and add {key}=… to {project.format_path(project.root / envfile.LOCAL_FILE)}"
            yield Diagnosis.from_failure(name, "is not set, and only a person can supply it", fix)
        else:
            yield Diagnosis.from_failure(name, "has not been generated yet", "devkit ensure")


def _check_services(project: Project) -> Iterator[Diagnosis]:
    result = get_status(project)
    statuses = {f"service:{name}": (name, status) for name, status in result.services.items()}
    if project.front_service:
        statuses["door"] = (DAEMON_NAME, result.own[DAEMON_NAME])
    for label, (name, status) in statuses.items():
        if status.state == "healthy":
            yield Diagnosis.from_success(label, f"healthy at {status.url}" if status.url else "healthy")
        else:
            # A restart does not correct an error in the app's code.
            fix = f"devkit logs --errors --tag {name}" if status.state == "erroring" else "devkit ensure"
            yield Diagnosis.from_failure(label, f"{status.state}: {status.reason}", fix)


def _check_tmux(project: Project) -> Iterator[Diagnosis]:
    yield _check_executable(project, "tmux", [tmux.find_executable(project.context.env), "-V"], "reinstall tmux")


def _check_browser(project: Project) -> Iterator[Diagnosis]:
    argv = [executable.find_browser(project.context.env), "--version"]
    yield _check_executable(project, "browser", argv, executable.get_install_command())


def _check_executable(project: Project, name: str, argv: list[str], fix: str) -> Diagnosis:
    """Run `argv`, because a file on PATH may lack a shared library or be a stub for a snap."""
    result = run_command(argv, project.root, project.context.env, _TIMEOUT_SECONDS)
    if result.exit_code == 0:
        return Diagnosis.from_success(name, _get_last_lines(result.stdout, 1) or argv[0])
    return Diagnosis.from_failure(name, f"{argv[0]} does not run\n{_get_last_lines(result.stderr, 3)}".strip(), fix)


def _check_user(project: Project, email: str | None) -> Iterator[Diagnosis]:
    mode = create_login_mode(project, timeout=_TIMEOUT_SECONDS)
    known_users = mode.check_user(email)
    if email:
        detail = f"{email} can sign in ({mode.name})"
    elif known_users:
        detail = f"none was chosen; known users: {', '.join(known_users)}"
    elif mode.name == "app":
        detail = "none was chosen; pass --as EMAIL, or list `users` under [dev]"
    else:
        detail = "none was chosen"
    yield Diagnosis.from_success("user", detail)


def _format_label(name: str) -> str:
    """Prefix a project check's `name` if it collides with a built-in one, since programs look checks up by name."""
    return f"project:{name}" if name.partition(":")[0] in _BUILT_IN_NAMES else name


def _run_project_check(project: Project, name: str, email: str | None) -> Iterator[Diagnosis]:
    config, label = project.config.dev.checks[name], _format_label(name)
    env = {**build_environment(project, None), "DEVKIT_EMAIL": email or ""}
    result = run_command(config.command, project.root, env, config.timeout)
    if result.exit_code == 0:
        yield Diagnosis.from_success(label, _get_last_lines(project.mask(result.stdout), 1) or "passed")
        return
    detail = _get_last_lines(project.mask(f"{result.stdout}\n{result.stderr}"), 8)
    if result.exit_code is None:
        detail = f"gave no answer in {config.timeout:g} s\n{detail}".strip()
    rerun_command = f"DEVKIT_EMAIL={shlex.quote(email or '')} devkit exec -- sh -c {shlex.quote(config.command)}"
    yield Diagnosis.from_failure(label, detail or f"exited with status {result.exit_code}", config.fix or rerun_command)


def _get_last_lines(output: str, line_count: int) -> str:
    lines = [line[:300] for line in strip_control_codes(output[-20_000:]).splitlines() if line.strip()]
    return "\n".join(lines[-line_count:])
