"""Builds the error for a service that failed to start or answers 5xx, with its output and the likely fix."""

import re
import time

from devkit.core.errors import ProjectError
from devkit.core.log import reader
from devkit.project import Checkout, package_managers
from devkit.services import service_output
from devkit.services.decide import ServiceObservation
from devkit.services.run import Run
from devkit.services.service_spec import ServiceSpec

_LOG_POLL_SECONDS = 0.04
_MAX_LOG_POLLS = 10


def create_page_error(
    checkout: Checkout, spec: ServiceSpec, run: Run, observation: ServiceObservation, cursor: reader.Cursor
) -> ProjectError:
    """Quote the errors logged after `cursor`. A server may log its traceback after it responds, so this polls."""
    lines: list[reader.Line] = []
    for _ in range(_MAX_LOG_POLLS):
        time.sleep(_LOG_POLL_SECONDS)
        previous_lines, lines = lines, service_output.read_recent_lines(checkout, spec.tag, cursor)
        if lines == previous_lines and reader.filter_errors(lines):
            break
    if len(reader.filter_errors(lines)) < 2 and run.record:  # a compile error is printed once, when it happens
        lines = service_output.read_recent_lines(checkout, spec.tag, run.record.cursor)
    message = f"{spec.name} is running, but {observation.reason}"
    if excerpt := reader.format_excerpt(reader.filter_errors(lines) or lines):
        message += f"\n{excerpt}"
    return ProjectError("service-error", message, _format_default_fix(spec))


def create_start_error(
    checkout: Checkout, spec: ServiceSpec, run: Run, observation: ServiceObservation
) -> ProjectError:
    """Explain why `run` is in the state of `observation` after its start."""
    lines = service_output.read_recent_lines(checkout, spec.tag, run.record.cursor) if run.record else []
    excerpt = reader.format_excerpt(lines) or "  (no output)"
    if observation.state == "dead":
        fix = _suggest_crash_fix(spec, observation, excerpt) or _format_default_fix(spec)
        return ProjectError("service-crashed", f"{spec.name} {observation.reason} while starting\n{excerpt}", fix)
    message = f"{spec.name} started, but {observation.reason}\n{excerpt}"
    if observation.state == "failing":
        return ProjectError("service-unhealthy", message, _format_default_fix(spec))
    if spec.health.needs_listener:
        fix = "have it listen on $PORT, or set `health` or `start_timeout`"
    else:
        fix = "check its `health`, or raise `start_timeout`"
    return ProjectError("service-timeout", message, f"{fix}; see `devkit logs --tag {spec.tag}`")


def _format_default_fix(spec: ServiceSpec) -> str:
    return f"fix that and run `devkit ensure` again; `devkit logs --tag {spec.tag}` has the rest"


def _suggest_crash_fix(spec: ServiceSpec, observation: ServiceObservation, output: str) -> str | None:
    if "EADDRINUSE" in output or "already in use" in output:
        return f"have the command of {spec.name} listen on $PORT, which is free"
    if missing := re.search(r"\b(pnpm|yarn|bun|uv|poetry|pdm|pipenv|node|npm|npx): (command )?not found", output):
        tool = "node" if missing[1] in ("npm", "npx") else missing[1]
        return f"run `devkit provision tools {tool}` or put it on PATH, then `devkit ensure`"
    if "not found" in output and (spec.cwd / "package.json").exists() and not (spec.cwd / "node_modules").exists():
        return f"run `{package_managers.detect_package_manager(spec.cwd)} install` in {spec.cwd}, then `devkit ensure`"
    if "No module named" in output or "status 127" in observation.reason:
        return "install what is missing, or activate the environment that has it, then `devkit ensure`"
    if observation.reason.endswith("status 0"):
        return "keep the command in the foreground; for work that ends, use `prepare` or `devkit task`"
    return None
