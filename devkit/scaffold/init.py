"""Plans every change that `devkit init` makes."""

import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from devkit.core.errors import UsageError
from devkit.core.text_file import read_text_or_empty
from devkit.project import Checkout, config_sources
from devkit.project.checkout import LOG_FILE, PORTS_FILE
from devkit.scaffold import hosts, ignores, install_origin, markdown_section, skills, stack, templates
from devkit.scaffold.change_plan import ChangePlan
from devkit.scaffold.setup_files import RESUME_SCRIPT, SETUP_SCRIPT
from devkit.scaffold.stack import DetectedStack


def select_init_root(checkout: Checkout) -> Checkout:
    """Return the worktree's root if `checkout` is one app of a monorepo, since hosts read their files there."""
    home = Path(checkout.context.env.get("HOME") or Path.home()).resolve()
    if home.is_relative_to(checkout.root) and not config_sources.detect_config(checkout.root):
        raise UsageError("no-project", f"{checkout.root} holds all your files, not one project", "cd into your project")
    worktree_root = checkout.repository.worktree_root if checkout.repository else checkout.root
    if (
        worktree_root == checkout.root
        or home.is_relative_to(worktree_root)
        or any((checkout.root / name).exists() for name in stack.PRESERVED_SOURCES)
    ):
        return checkout
    with suppress(UsageError):
        if checkout.root in {
            worktree_root / service.cwd for service in stack.detect_stack(worktree_root).config.services.values()
        }:
            return Checkout(worktree_root, checkout.context, checkout.repository)
    return checkout


def plan_init(checkout: Checkout, host_names: list[str]) -> tuple[ChangePlan, DetectedStack, list[str]]:
    """Return the planned changes, the detected stack and notes for the user. Nothing is written."""
    root = checkout.root
    detected, plan = stack.detect_stack(root), ChangePlan(root)
    notes = list(detected.notes)
    for name, reason in detected.unreadable.items():
        plan.record_change(name, "skipped", reason)
    if detected.raw_config:
        plan.create_file(
            config_sources.CONFIG_FILE,
            templates.render_template("devkit.toml", raw=detected.raw_config, source=detected.source),
        )
    elif detected.source == config_sources.CONFIG_FILE:
        plan.record_change(config_sources.CONFIG_FILE, "unchanged")
    else:
        plan.record_change(detected.source, "kept", "devkit reads it as it is, so there is no devkit.toml")
    notes += _plan_scripts(plan, detected)
    skills.install_skills(plan)
    ignores.add_ignore_rules(plan, [*ignores.DEVKIT_PATHS, *_list_generated_paths(root, detected)])
    body = templates.render_template(
        "AGENTS.md",
        **templates.build_template_context(detected.config),
        source=config_sources.CONFIG_FILE if detected.raw_config else detected.source,
        checks=_list_check_commands(root, detected),
        log=LOG_FILE,
        ports=PORTS_FILE,
    )
    plan.edit_file("AGENTS.md", lambda text: markdown_section.merge_section(text, body))
    hosts.configure_hosts(plan, host_names)
    notes += [hosts.APPROVAL_NOTES[host] for host in host_names if host in hosts.APPROVAL_NOTES]
    if host_names and not shutil.which("devkit", path=checkout.context.env.get("PATH")):
        notes.append("`devkit` is not on PATH, and a host needs it there to start the MCP server")
    return plan, detected, notes


def _plan_scripts(plan: ChangePlan, detected: DetectedStack) -> list[str]:
    root, (path, url) = plan.root, install_origin.find_install_sources(plan.root)
    steps = [(str(each.directory.relative_to(root)), each.setup_command) for each in detected.installs]
    setup = templates.render_template("setup", path=path, url=url, tools=detected.list_tools(root), installs=steps)
    notes = []
    if (root / SETUP_SCRIPT).exists():
        if "devkit" not in read_text_or_empty(root / SETUP_SCRIPT):
            notes.append(f"{SETUP_SCRIPT} is yours; `devkit provision tools` in it would install tmux and a browser")
    elif not (url or path.startswith("./")):
        origin = f"{path}, which other machines lack" if path else "DEVKIT_SOURCE, as its origin is not recorded"
        notes.append(f"{SETUP_SCRIPT} installs devkit from {origin}: set `source` in it to a URL that they can reach")
    plan.create_file(SETUP_SCRIPT, setup, executable=True)
    plan.create_file(RESUME_SCRIPT, templates.render_template("resume"), executable=True)
    return notes


def _list_generated_paths(root: Path, detected: DetectedStack) -> list[str]:
    """Return the names of the paths that setup creates and git does not ignore. A name applies in every directory."""
    generated = [(each.directory, name) for each in detected.installs for name in each.generated_paths]
    generated += [(app.directory, name) for app in detected.apps for name in app.database.generated_paths]
    paths = {f"{directory.relative_to(root)}/{name}".removeprefix("./"): name for directory, name in generated}
    return [paths[path] for path in ignores.list_unignored_paths(root, paths)]


def _list_check_commands(root: Path, detected: DetectedStack) -> list[str]:
    """Return the repository's own commands for testing a change, as they must be written in `root`."""
    commands = []
    for app in detected.apps:
        prefix = "" if app.directory == root else f"cd {shlex.quote(str(app.directory.relative_to(root)))} && "
        commands += [prefix + command for command in app.check_commands]
    return list(dict.fromkeys(commands))
