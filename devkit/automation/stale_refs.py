"""Explains a ref that matches nothing, from the session's earlier snapshots."""

import re
from collections.abc import Iterable

from devkit.automation import locator
from devkit.core.errors import DevkitError, UsageError

_CONTROL = re.compile(r'([a-z]+(?: "(?:[^"\\\n]|\\.)*")?)(?: [\[=(](?:(?! @e\d).)*)? @e(\d+)')
_MAX_CANDIDATES = 3000


def explain_missing_ref(error: DevkitError, snapshots: Iterable[list[str]]) -> DevkitError:
    """Return `error` unless it is about a missing ref. The last of `snapshots` is the current page."""
    if error.code != "no-target" or not (match := re.fullmatch(r"nothing matches @e(\d+)(?: in .*)?", error.message)):
        return error
    ref = int(match[1])
    *earlier, current = map(_parse_controls, snapshots)
    if previous := next((controls[ref] for controls in reversed(earlier) if ref in controls), None):
        message = f"@e{ref} was {previous}, and is no longer on the page"
        descriptions = list(current.values())
        closest: str | None = previous
        if previous not in descriptions:
            closest = locator.find_closest_line(previous.partition('"')[2] or previous, descriptions[:_MAX_CANDIDATES])
        candidates = [other for other, description in current.items() if description == closest]
    else:
        message, candidates = f"no element has the ref @e{ref}", list(current)
    if candidates:
        suggestion = min(candidates, key=lambda other: abs(other - ref))
        message += f"; the nearest is {current[suggestion]} @e{suggestion}"
        if previous and len(candidates) > 1:
            message += f", one of {len(candidates)}"
    return UsageError("stale-ref" if previous else "no-target", message, "devkit browser snapshot")


def _parse_controls(snapshot: list[str]) -> dict[int, str]:
    """The role and name of each control, by ref."""
    return {int(ref): description for description, ref in _CONTROL.findall("\n".join(snapshot))}
