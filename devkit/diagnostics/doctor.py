"""Checks a machine and a repo. It changes nothing."""

import json
import os
import platform
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib import metadata
from pathlib import Path

import devkit
from devkit.browser import executable
from devkit.core import paths, storage
from devkit.core.errors import DevkitError, MachineError
from devkit.diagnostics import instructions
from devkit.diagnostics.report import Diagnosis, DoctorResult
from devkit.diagnostics.runner import CheckTask, run_checks
from devkit.project import Checkout, Project, envfile, git
from devkit.project.checkout import get_checkouts_state_directory
from devkit.project.config import Config
from devkit.provision import script, system, toolchain
from devkit.scaffold import ignores, skills, stack, versions
from devkit.scaffold.setup_files import RESUME_SCRIPT, SETUP_SCRIPT
from devkit.services import secrets, tmux
from devkit.services.env_exports import EnvExports
from devkit.services.run import list_runs

_TIMEOUT_SECONDS = 300  # a task runs several programs, each with its own timeout


def run_doctor(checkout: Checkout) -> DoctorResult:
    config, config_check = _check_config(checkout)
    functions: dict[str, Callable[[], Iterable[Diagnosis]]] = {
        "tools": partial(_check_system_tools, checkout, config),
        "state": partial(_check_directories, checkout),
        "services": partial(_check_process_access, checkout),
    }
    if config:
        functions["toolchain"] = partial(_check_toolchain, checkout)
    functions["config"] = lambda: [config_check]
    if config and config.required:
        functions["required"] = partial(_check_required_keys, checkout)
    if config_check.level != "warn":  # outside a project, there are no files to check
        functions["ignore rules"] = partial(_check_ignore_rules, checkout)
        functions["scripts"] = partial(_check_scripts, checkout)
        functions["skills"] = partial(_check_skills, checkout)
        functions["AGENTS.md"] = partial(_check_instructions, checkout)
    checks = run_checks([CheckTask(name, function, _TIMEOUT_SECONDS) for name, function in functions.items()])
    return DoctorResult(checks, ok=all(check.ok for check in checks))


def _check_config(checkout: Checkout) -> tuple[Config | None, Diagnosis]:
    try:
        project = Project.load(checkout.root)
        EnvExports(project, project.context.env).read_entries()
    except DevkitError as error:
        if error.code == "no-project":
            return None, Diagnosis.from_warning("config", f"{checkout.root} is not a project yet", "devkit init")
        return None, Diagnosis.from_error("config", error)
    return project.config, Diagnosis.from_success(
        "config", f"{project.config_source}: {', '.join(project.config.services)}"
    )


def _check_required_keys(checkout: Checkout) -> Iterator[Diagnosis]:
    """A warning, because a correct new clone lacks these keys until a person supplies them."""
    try:
        project = Project.load(checkout.root)
        secrets.check_required_keys(project, secrets.plan_secrets(project))
    except DevkitError as error:
        yield Diagnosis.from_warning("required", f"`devkit ensure` will fail: {error.message}", error.fix)


def _check_system_tools(checkout: Checkout, config: Config | None) -> Iterator[Diagnosis]:
    caller = checkout.context
    yield Diagnosis.from_success("devkit", f"{devkit.__version__}, on Python {platform.python_version()}")
    for name in system.list_required_tools(config):
        try:
            path = executable.find_browser(caller.env) if name == "browser" else system.locate_tool(name, caller)
        except MachineError as error:
            yield Diagnosis.from_error(name, error)
            continue
        if not path:
            detail = "its driver does not start" if name == "playwright" else "not installed"
            yield Diagnosis.from_failure(name, detail, system.format_install_command(name), 3)
        elif output := system.read_command_output([path, "-V" if name == "tmux" else "--version"], caller):
            yield Diagnosis.from_success(
                name, metadata.version(name) if name == "playwright" else f"{_extract_version(output)}, {path}"
            )
        else:
            fix = executable.get_install_command() if name == "browser" else system.format_install_command(name)
            yield Diagnosis.from_failure(name, f"{path} does not run", fix, 3)


def _check_directories(checkout: Checkout) -> Iterator[Diagnosis]:
    env = checkout.context.env
    try:
        for directory in (paths.get_state_directory(env), paths.get_socket_directory(env)):
            storage.check_state_directory(Path(directory))
        yield Diagnosis.from_success("state", paths.get_state_directory(env))
    except MachineError as error:
        yield Diagnosis.from_error("state", error)
    if not os.access(existing := paths.find_existing_ancestor(str(checkout.log_path)), os.W_OK):
        yield Diagnosis.from_failure(
            "checkout", f"{existing} is not writable", f"make {existing} writable by this user", 3
        )
    for path in dict.fromkeys((existing, paths.find_existing_ancestor(paths.get_state_directory(env)))):
        if (usage := shutil.disk_usage(path)).total and not usage.free:
            yield Diagnosis.from_failure("disk", f"no space is left for {path}", "free some space on that disk", 3)


def _check_process_access(checkout: Checkout) -> Iterator[Diagnosis]:
    """Whether this process could start and stop services. Running ones still respond through the daemon."""
    try:
        # Not `checkout.state_directory`, which would create the directory.
        for root_file in get_checkouts_state_directory(checkout.context).glob("*/root"):
            if root_file.read_bytes() == bytes(checkout.root):
                for run in list_runs(root_file.parent):
                    if run.is_in_other_pid_namespace():
                        raise tmux.create_namespace_error(run.name)
    except MachineError as error:
        yield Diagnosis.from_warning("services", error.message, error.fix)
        return
    try:
        if system.locate_tool("tmux", checkout.context):
            tmux.check_server(checkout.context.env)
    except MachineError as error:
        yield Diagnosis.from_error("tmux server", error)


def _extract_version(output: str) -> str:
    return match[0] if (match := re.search(r"\d+\.\d[\w.]*", output)) else output.splitlines()[0]


def _check_toolchain(checkout: Checkout) -> Iterator[Diagnosis]:
    try:
        detected_stack = stack.detect_stack(checkout.root)
    except DevkitError as error:
        yield Diagnosis.from_error("toolchain", error)
        return
    for name, reason in detected_stack.unreadable.items():
        yield Diagnosis.from_failure("config", f"{name}: {reason}", f"correct {name}", 2)
    project_toolchain = toolchain.Toolchain(checkout, detected_stack.config)
    for name in toolchain.parse_tool_specs(detected_stack.list_tools(checkout.root)):
        version, ranges = project_toolchain.get_version(name), project_toolchain.list_required_ranges(name)
        fix = f"devkit provision tools {name}"
        if not version:
            yield (
                Diagnosis.from_warning(name, "not installed", fix)
                if name == "mise"
                else Diagnosis.from_failure(name, "not installed", fix, 3)
            )
        elif unmet := [each for each in ranges if not versions.satisfies_ranges(version, [each])]:
            yield Diagnosis.from_warning(name, f"{_extract_version(version)}, and the project asks for {unmet[0]}", fix)
        else:
            yield Diagnosis.from_success(name, _extract_version(version))


def _check_ignore_rules(checkout: Checkout) -> Iterator[Diagnosis]:
    root = checkout.root
    if git.is_tracked(root / envfile.LOCAL_FILE):
        fix = f"git rm --cached {envfile.LOCAL_FILE}, and replace any secret that was pushed"
        yield Diagnosis.from_failure(envfile.LOCAL_FILE, "git tracks it, so devkit cannot keep secrets there", fix)
    if missing := ignores.list_unignored_paths(root):
        yield Diagnosis.from_warning("ignore rules", f".gitignore lacks {', '.join(missing)}", "devkit init")
    else:
        yield Diagnosis.from_success("ignore rules", ", ".join(ignores.DEVKIT_PATHS))
    for name in (SETUP_SCRIPT, skills.SKILLS_DIRECTORY):
        if (root / name).exists() and (rule := ignores.find_ignore_rule(root, name)) and ":!" not in rule:
            yield Diagnosis.from_warning(
                "ignore rules", f"{name} is ignored, so other clones lack it", f"narrow the rule {rule}"
            )


def _check_scripts(checkout: Checkout) -> Iterator[Diagnosis]:
    for name in (SETUP_SCRIPT, RESUME_SCRIPT):
        if not (checkout.root / name).is_file():
            yield Diagnosis.from_warning(name, "missing", "devkit init")
        elif defect := script.find_script_defect(checkout.root / name):
            fix = f"start it with a `#!` line, save it with LF line ends, and run `chmod +x {name}`"
            yield Diagnosis.from_failure(name, f"a host cannot run it: {defect}", fix)
        else:
            yield Diagnosis.from_success(name, "executable")


def _check_skills(checkout: Checkout) -> Iterator[Diagnosis]:
    states = skills.get_skill_states(checkout.root)
    for state in dict.fromkeys(states.values()):
        names = ", ".join(name for name in states if states[name] == state)
        if state == "current":
            yield Diagnosis.from_success("skills", names)
        elif state == "stale":
            yield Diagnosis.from_failure("skills", f"stale, from another version of devkit: {names}", "devkit init")
        elif state == "missing":
            yield Diagnosis.from_warning("skills", f"missing: {names}", "devkit init")
        else:
            fix = f"to get devkit's, delete its directory in {skills.SKILLS_DIRECTORY} and run `devkit init`"
            yield Diagnosis.from_warning("skills", f"edited, so not kept up to date and perhaps stale: {names}", fix)


def _check_instructions(checkout: Checkout) -> Iterator[Diagnosis]:
    # This layer may not import `devkit.cli`, so a subprocess lists the commands.
    output = system.read_command_output([sys.executable, "-P", "-m", "devkit", "completion", "json"], checkout.context)
    if not output:
        yield Diagnosis.from_failure("AGENTS.md", "devkit did not list its own commands", "devkit completion json", 3)
        return
    checker = instructions.InstructionChecker(checkout.root, json.loads(output))
    if not checker.files:
        yield Diagnosis.from_warning("AGENTS.md", "missing", "devkit init")
    for file in checker.files:
        name, references = str(file.relative_to(checkout.root)), list(checker.find_broken_references(file))
        for each in references:
            yield (Diagnosis.from_failure if each.is_certain else Diagnosis.from_warning)(
                name, f"line {each.line}: {each.message}", each.fix
            )
        if not references:
            yield Diagnosis.from_success(name, "every path and devkit command in it exists")
