"""Tells the caller's own variables from those that devkit gave it, perhaps in another checkout."""

from collections.abc import Mapping
from functools import lru_cache
from zlib import crc32

from devkit.core.processes import RUN_MARKER_VARIABLE
from devkit.project import Checkout

CHECKOUT_VARIABLE = "DEVKIT_CHECKOUT"
GIVEN_VARIABLE = "DEVKIT_GIVEN"


def create_given_marker(given: Mapping[str, str]) -> dict[str, str]:
    """Return the variable that lists the keys of `given`. Its checksums show later which ones the user has changed."""
    return {GIVEN_VARIABLE: " ".join(_format_checksum(key, value) for key, value in given.items() if key != "PATH")}


def get_caller_env(checkout: Checkout) -> dict[str, str]:
    """Return the caller's environment less devkit's variables, which are computed again or are another checkout's."""
    caller, root = checkout.context, str(checkout.root)
    given = set(caller.env.get(GIVEN_VARIABLE, "").split())
    dropped = {GIVEN_VARIABLE, CHECKOUT_VARIABLE, RUN_MARKER_VARIABLE}
    if not given and caller.env.get(CHECKOUT_VARIABLE, root) != root:
        pairs = {key for key in caller.env if key.endswith("_PORT") and key != "CONDUCTOR_PORT"}
        pairs = {key for key in pairs if f"{key[:-4]}URL" in caller.env}
        dropped |= {"PORT", "DEVKIT_URL", "DATABASE_URL", "REDIS_URL", *pairs, *(f"{key[:-4]}URL" for key in pairs)}
    return {k: v for k, v in caller.env.items() if k not in dropped and not (given and _format_checksum(k, v) in given)}


@lru_cache(maxsize=4096)  # each service is told of every other
def _format_checksum(key: str, value: str) -> str:
    return f"{key}:{crc32(value.encode(errors='surrogateescape')) & 0xFFFFFF:x}"
