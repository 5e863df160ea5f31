"""Plans changes to the user's files before it applies any, so that a dry run shows exactly what a real run does."""

import difflib
import os
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Literal

from msgspec import Struct

from devkit.core import ownership, storage

Action = Literal["created", "updated", "unchanged", "kept", "skipped"]
_BOM = "\ufeff"
_MAX_FILE_BYTES = 50_000_000


class UnsupportedFileError(Exception):
    """devkit cannot parse or write this file, so it must not modify it. The message gives the reason."""


class UserEditError(Exception):
    """The user has edited what devkit wrote, so it is kept. The message gives the reason."""


class Change(Struct, omit_defaults=True):
    path: str
    action: Action
    reason: str = ""
    diff: str = ""


def read_raw_text(path: Path) -> str | None:
    """Return the text of `path` with its BOM and line endings, or None if there is no such file."""
    try:
        if path.exists() and (not path.is_file() or path.stat().st_size > _MAX_FILE_BYTES):
            raise UnsupportedFileError("it is not a file" if not path.is_file() else "it is over 50 MB")
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        raise UnsupportedFileError("it is not UTF-8 text") from None
    except OSError as error:
        raise UnsupportedFileError(str(error.strerror).lower()) from None


class ChangePlan:
    """With `confined`, a link that leads out of `root` is not followed: it may be shared with other repos."""

    def __init__(self, root: Path, confined: bool = True) -> None:
        self.root = root
        self.changes: list[Change] = []
        self._confined = confined
        self._files: dict[Path, tuple[str | None, int]] = {}  # None removes the file
        self._links: dict[Path, str] = {}

    def edit_file(self, name: str, transform: Callable[[str | None], str | None], executable: bool = False) -> None:
        """`transform` takes and returns text with no BOM and with `\\n` line endings, or None for no file."""
        try:
            path = self._resolve_writable_path(name)
            current = self._files[path][0] if path in self._files else read_raw_text(path)
            raw = current or ""
            uses_crlf = 0 < raw.count("\r\n") == raw.count("\n")
            old = current and (raw.replace("\r\n", "\n") if uses_crlf else raw).removeprefix(_BOM)
            new = transform(old)
            if new == old:
                self.record_change(name, "unchanged")
                return
            if path.exists() and not os.access(path, os.W_OK):
                raise UnsupportedFileError("it is read-only")
        except (UserEditError, UnsupportedFileError) as error:
            self.record_change(name, "kept" if isinstance(error, UserEditError) else "skipped", str(error))
            return
        mode = path.stat().st_mode & 0o777 if path.exists() else 0o777 if executable else 0o666
        bom = _BOM if raw.startswith(_BOM) else ""
        text = new and bom + (new.replace("\n", "\r\n") if uses_crlf else new)
        self._files[path] = text, mode
        self.changes.append(
            Change(name, "created" if old is None else "updated", diff=_format_diff(old or "", new or ""))
        )

    def create_file(self, name: str, text: str, executable: bool = False) -> None:
        """Create the file `name` unless it exists. devkit never updates it."""
        if os.path.lexists(self.root / name):
            self.record_change(name, "unchanged")
        else:
            self.edit_file(name, lambda _: text, executable)

    def create_symlink(self, name: str, target: str) -> None:
        path, target_path = self.root / name, Path(os.path.realpath(self.root / target))
        if Path(os.path.realpath(path)) == target_path:
            self.record_change(name, "unchanged")
            return
        if os.path.lexists(path):
            self.record_change(name, "kept", "it is yours")
            return
        try:
            path = self._resolve_writable_path(name)
        except UnsupportedFileError as error:
            self.record_change(name, "skipped", str(error))
            return
        self._links[path] = os.path.relpath(target_path, path.parent)
        self.record_change(name, "created", f"a link to {target}")

    def record_change(self, name: str, action: Action, reason: str = "") -> None:
        self.changes.append(Change(name, action, reason))

    def apply(self) -> None:
        for path, (text, mode) in self._files.items():
            if text is None:
                path.unlink()
                continue
            existed = path.exists()
            storage.write_atomically(path, text.encode(), mode, durable=existed)
            if existed:
                path.chmod(mode)  # the umask is for new files
        for path, target in self._links.items():
            ownership.make_directories(path.parent)
            path.symlink_to(target)
            ownership.inherit_owner(path)

    def _resolve_writable_path(self, name: str) -> Path:
        path = Path(os.path.realpath(self.root / name))
        if self._confined and not path.is_relative_to(self.root):
            raise UnsupportedFileError(f"it leads outside the project, to {path}")
        ancestor = next(parent for parent in path.parents if os.path.lexists(parent))
        if not ancestor.is_dir():
            raise UnsupportedFileError(f"{ancestor.name} is not a directory")
        return path


def _format_diff(old: str, new: str) -> str:
    """Return a diff without context, not even the rest of a line, since a host's config may hold tokens."""
    start = next((index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), len(old))
    if new.endswith(old[start:]) and len(new) > len(old):
        old, new = "", new[start : start + len(new) - len(old)].strip("\n")
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=0))[2:]
    return "\n".join(line for line in lines if not line.startswith("@@"))


def append_paragraph(text: str | None, addition: str) -> str:
    """Return `text` followed by `addition`, with one empty line between them."""
    if not text:
        return addition
    return text + "\n" * (2 - min(2, len(text) - len(text.rstrip("\n")))) + addition


def compute_fingerprint(text: str) -> str:
    """Hash `text` to detect edits by the user. Whitespace is excluded, since editors and formatters change it."""
    return sha256("".join(text.removeprefix(_BOM).split()).encode()).hexdigest()[:12]
