"""devkit's own long-lived processes, which are supervised in the same way as services."""

import os
import sys
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from devkit.core import installation
from devkit.project import Checkout
from devkit.project.config import Service
from devkit.services import fingerprint
from devkit.services.lock import lock_checkout
from devkit.services.run import LIBRARY_PATH_VARIABLE, Run
from devkit.services.service_spec import HealthCheck, Role, ServiceSpec
from devkit.services.supervise import (
    PLAN_TIMEOUT_SECONDS,
    Outcome,
    RunPlan,
    apply_run_plan,
    create_reused_outcome,
    plan_run,
)
lazy from devkit.services import tasks

_INHERITED_VARIABLES = ("HOME", "DEVKIT_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "PYTHONPATH", LIBRARY_PATH_VARIABLE)


def build_internal_spec(
    checkout: Checkout,
    name: str,
    argv: list[str],
    env: Mapping[str, str],
    is_ready: Callable[[], bool] | None,
    digests: dict[str, str],
    port: int | None = None,
) -> ServiceSpec:
    """The process restarts when `digests`, the checkout's directory or devkit's installation changes."""
    launch_spec = Run(checkout.state_directory, name).read_launch_spec()
    changed_path = launch_spec and installation.find_changed_path(launch_spec.env)
    return ServiceSpec(
        name=name,
        role="kept",
        argv=argv,
        cwd=checkout.root,
        env={**env, "PYTHONUTF8": "1", installation.MANIFEST_VARIABLE: installation.create_manifest(env)},
        fingerprint=digests | fingerprint.digest_directory(checkout.root) | fingerprint.digest_devkit(),
        source_changes=(f"devkit's installation changed: {changed_path}",) if changed_path else (),
        health=HealthCheck("call", call=is_ready) if is_ready else HealthCheck("process"),
        settings=Service(start_timeout=90, busy_timeout=30),
        port=port,
    )


def ensure_internal_service(
    checkout: Checkout,
    name: str,
    module: str,
    is_ready: Callable[[], bool],
    settings: Mapping[str, str] = {},
    role: Role = "kept",
) -> Outcome:
    """Keep `python -m MODULE ROOT` running. It restarts if dead or not `is_ready`, or if `settings` or devkit change.

    It gets only the variables that it needs to run, so that callers from other shells can share it. The checkout's
    lock, which a slow ensure may hold for minutes, is taken only if the process must start.
    """
    caller_env = checkout.context.env
    env = {key: caller_env[key] for key in _INHERITED_VARIABLES if key in caller_env} | {"PATH": os.defpath, **settings}
    argv = [sys.executable, "-P", "-m", module, str(checkout.root)]

    def build_spec() -> ServiceSpec:
        digests = fingerprint.digest_values("env", settings)
        return replace(build_internal_spec(checkout, name, argv, env, is_ready, digests), role=role)

    plan = plan_run(checkout, build_spec(), Run(checkout.state_directory, name), timeout=PLAN_TIMEOUT_SECONDS)
    if not plan.has_work:
        return create_reused_outcome(checkout, plan)
    with lock_checkout(checkout.state_directory, checkout.context):
        outcome = apply_run_plan(checkout, plan_run(checkout, build_spec(), Run(checkout.state_directory, name)))
    if outcome.error:
        raise outcome.error
    return outcome


def plan_worker(checkout: Checkout, run: Run) -> RunPlan | None:
    """Plan to keep a worker running with the arguments and environment of its last launch, if those are stored."""
    if not (run.record and (launch_spec := run.read_launch_spec())):
        return None
    argv = [sys.executable, *launch_spec.argv[1:]]
    spec = build_internal_spec(checkout, run.name, argv, launch_spec.env, None, {})
    return plan_run(checkout, replace(spec, role="worker", fingerprint=run.record.fingerprint), run)


def open_window(checkout: Checkout, name: str, argv: list[str]) -> None:
    """Run `argv` in a tmux window named `name`, unless it is running there already."""
    tasks.start_task(checkout, name, argv, checkout.context.env)
