"""The result of `init`."""

from msgspec import Struct

from devkit.core.result import Result
from devkit.scaffold.change_plan import Change


class FoundApp(Struct):
    stack: str
    folder: str


class InitResult(Result):
    """`ok` is false if a file was skipped. The other changes are still applied."""

    root: str
    dry_run: bool
    apps: list[FoundApp]
    services: list[str]
    changes: list[Change]
    notes: list[str]

    def text(self) -> str:
        apps = ", ".join(app.stack if app.folder == "." else f"{app.stack} in {app.folder}" for app in self.apps)
        lines = [f"{self.root}: {apps + '; ' if apps else ''}services: {', '.join(self.services)}"]
        verbs = {"created": "would create", "updated": "would update"} if self.dry_run else {}
        for change in (each for each in self.changes if each.action != "unchanged"):
            verb = (verbs | {"skipped": "LEFT ALONE"}).get(change.action, change.action)
            lines.append(f"{verb} {change.path}" + (change.reason and f": {change.reason}"))
            if self.dry_run and not change.path.startswith((".agents/skills/", ".agents/devkit-")):
                lines += [f"    {line}" for line in change.diff.splitlines()]
        if not self.ok:
            next_step = "next: correct what was left alone, then run this again"
        elif not any(change.action in ("created", "updated") for change in self.changes):
            next_step = "nothing to change"
        else:
            next_step = "next: run this without --dry-run" if self.dry_run else "next: devkit setup && devkit shot"
        return "\n".join([*lines, *(f"note: {note}" for note in self.notes), next_step])

    def exit_code(self) -> int:
        return 0 if self.ok else 2
