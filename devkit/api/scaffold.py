"""Make a repo ready for agents."""

from collections.abc import Sequence

from devkit.core.context import OptionalPath
from devkit.project import Checkout
from devkit.scaffold.change_plan import Change
from devkit.scaffold.results import FoundApp, InitResult
lazy from devkit.scaffold.hosts import parse_host_names
lazy from devkit.scaffold.init import plan_init, select_init_root

__all__ = ["Change", "FoundApp", "InitResult", "init"]


def init(*, hosts: str | Sequence[str] = (), dry_run: bool = False, cwd: OptionalPath = None) -> InitResult:
    """Write the config, the setup and resume scripts, the skills, ignore rules and a section of AGENTS.md.

    `hosts` are wired to the skills and the MCP server too: amp, claude, codex, opencode, copilot or all.
    """
    selected_hosts = parse_host_names([hosts] if isinstance(hosts, str) else hosts)
    checkout = select_init_root(Checkout.discover(cwd))
    plan, stack, notes = plan_init(checkout, selected_hosts)
    if not dry_run:
        plan.apply()
    apps = [FoundApp(app.stack, str(app.directory.relative_to(checkout.root))) for app in stack.apps]
    changes = [Change(each.path, each.action, each.reason, each.diff if dry_run else "") for each in plan.changes]
    ok = all(change.action != "skipped" for change in changes)
    return InitResult(str(checkout.root), dry_run, apps, list(stack.config.services), changes, notes, ok=ok)
