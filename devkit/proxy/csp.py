"""Relaxes a Content-Security-Policy just enough for the console script to load and to post."""

from base64 import b64encode
from functools import cache
from hashlib import sha256

from devkit.console import script

_SCRIPT_DIRECTIVES = ("script-src-elem", "script-src", "default-src")
_CONNECT_DIRECTIVES = ("connect-src", "default-src")


@cache
def get_script_hash() -> str:
    return "sha256-" + b64encode(sha256(script.get_injected_script().encode()).digest()).decode()


def relax_header(header: str, origin: str, *, is_script_loaded: bool = False) -> str:
    """Return `header` allowing the console URLs on `origin`. Set `is_script_loaded` for a meta tag's policy."""
    return ",".join(_relax_policy(policy, origin, is_script_loaded) for policy in header.split(","))


def forbids_scripts(header: str) -> bool:
    """Return whether `header` has a sandbox in which no script could run and post to the proxy."""
    for directive in header.lower().replace(",", ";").split(";"):
        name, *allowed_sources = directive.split() or [""]
        if name == "sandbox" and not {"allow-scripts", "allow-same-origin"} <= set(allowed_sources):
            return True
    return False


def _relax_policy(policy: str, origin: str, is_script_loaded: bool) -> str:
    directives = policy.split(";")
    if not is_script_loaded:
        _allow_source(directives, _SCRIPT_DIRECTIVES, origin, script.SCRIPT_PATH)
    _allow_source(directives, _CONNECT_DIRECTIVES, origin, script.LOG_PATH)
    return ";".join(directives)


def _allow_source(directives: list[str], names: tuple[str, ...], origin: str, path: str) -> None:
    """Edit `directives` to allow `path`. `names` are the directives that govern it, in order of precedence."""
    directive_names = ["".join(directive.lower().split()[:1]) for directive in directives]
    index = next((directive_names.index(name) for name in names if name in directive_names), None)
    if index is None:
        return
    name, *sources = directives[index].split()
    allowed_sources = {source.lower() for source in sources}
    if names is _SCRIPT_DIRECTIVES and "'strict-dynamic'" in allowed_sources:
        # 'strict-dynamic' ignores URLs. Without it, a hash would disable 'unsafe-inline'.
        new_source = f"'{get_script_hash()}'"
    elif allowed_sources & {"'self'", "*"}:
        return
    else:
        # CSP syntax allows neither an IPv6 address nor an underscore in a host.
        new_source = "'self'" if "[" in origin or "_" in origin else origin + path
    sources = [*(source for source in sources if source.lower() != "'none'"), new_source]
    if name.lower() == "default-src":  # extending it would also allow images, frames and the rest
        directives.append(" ".join(["", names[-2], *sources]))
    else:
        directives[index] = " ".join([f" {name}" if index else name, *sources])
