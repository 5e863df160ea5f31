"""Builds the page scripts. Both variants share the formatter and the hooks, and differ in their transport."""

from base64 import b64encode
from functools import cache
from pathlib import Path
from zlib import crc32

from msgspec import json

LOG_PATH = "/__dev/console"
SCRIPT_PATH = "/__dev/console.js"


def _concatenate_scripts(*names: str, epilogue: str = "") -> str:
    parts = "\n".join((Path(__file__).parent / "page" / f"{name}.js").read_text("utf-8") for name in names)
    return f'(() => {{ "use strict";\n{parts}\n{epilogue}}})()'


@cache
def get_injected_script() -> str:
    """The script that the proxy injects. Its source map makes DevTools attribute logs to the page's code."""
    text = _concatenate_scripts("format", "hooks", "requests", "http_transport")
    mappings = "AAAA" + ";AACA" * text.count("\n")
    source_map = {"version": 3, "sources": ["devkit:console"], "names": [], "mappings": mappings, "ignoreList": [0]}
    return f"{text}\n//# sourceMappingURL=data:application/json;base64,{b64encode(json.encode(source_map)).decode()}"


@cache
def get_versioned_url() -> str:
    """The injected script's URL with a content hash, so that a browser can cache it indefinitely."""
    return f"{SCRIPT_PATH}?v={crc32(get_injected_script().encode()):x}"


@cache
def get_init_script() -> str:
    """The Playwright init script. Its sourceURL identifies its frames in a stack."""
    return _concatenate_scripts("format", "hooks", "console_transport") + "\n//# sourceURL=devkit:console"


@cache
def get_formatter_expression() -> str:
    """A JavaScript expression for the function that formats a console call's arguments."""
    return _concatenate_scripts("format", epilogue="return formatArguments;")
