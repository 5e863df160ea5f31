"""Reads text files that users write, such as configs and manifests."""

from pathlib import Path

from devkit.core.errors import UsageError

MAX_BYTES = 1_000_000


def read_text(path: Path, errors: str = "strict") -> str:
    """Return the text of `path` without a BOM and with `\\n` line endings, or an empty string if it is no file.

    Raises UsageError if it is larger than `MAX_BYTES` or is not UTF-8.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(
                "bad-file", f"{path} is larger than {MAX_BYTES:,} bytes", "check that it is the right file"
            )
        if not path.is_file():
            return ""  # a directory named `.env` is usually a virtualenv
        text = path.read_text(encoding="utf-8-sig", errors=errors)
    except FileNotFoundError, NotADirectoryError:
        return ""
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UsageError("bad-file", f"{path} is not UTF-8 text", "save it as UTF-8")
    return text


def read_text_or_empty(path: Path) -> str:
    """Return the text of `path` for a search, or an empty string if it cannot be read. Invalid bytes are replaced."""
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
    except OSError:
        return ""
