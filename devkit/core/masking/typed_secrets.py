"""Shares typed passwords with every process that writes output. Standard library only.

A password is registered before its first key is sent, and a masker checks the file after it has the text to mask, so
nothing that the app prints can come first. The file is in the daemon's run directory, which is removed when it stops.
"""

import json
import os
lazy from collections.abc import Iterable

from devkit.core.masking.detection import Span
from devkit.core.masking.masker import Masker

_FILE = "runs/devkit/typed-secrets.v1.jsonl"


def get_path(state_directory: str | os.PathLike[str]) -> str:
    return os.path.join(state_directory, _FILE)


def read_values(path: str) -> set[str]:
    try:
        with open(path, "rb") as file:
            lines = file.read().split(b"\n")
    except OSError:
        return set()
    values = set()
    for line in filter(None, lines):
        try:
            values.add(str(json.loads(line)))
        except ValueError:
            continue  # a full disk cut this line short, and its password was not typed
    return values


def register_values(state_directory: str | os.PathLike[str], values: Iterable[str]) -> None:
    """Raises `OSError` if `values` could not be recorded. They must not be typed then."""
    path = get_path(state_directory)
    if new_values := set(values) - read_values(path):
        try:
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            with open(path, "a", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write("".join(f"\n{json.dumps(value)}\n" for value in new_values))
        except OSError as error:
            raise OSError(error.errno, error.strerror, path) from error


class ReloadingMasker(Masker):
    """Also masks the passwords registered in `state_directory`, at the cost of one `stat` for each call."""

    def __init__(self, values: Iterable[str], state_directory: str | os.PathLike[str]) -> None:
        super().__init__(values)
        self._path = get_path(state_directory)
        self._file_version = (0, 0)

    def get_typed_values(self) -> frozenset[str]:
        self._reload_values()
        return super().get_typed_values()

    def find_spans(self, text: str) -> list[Span]:
        self._reload_values()
        return super().find_spans(text)

    def _reload_values(self) -> None:
        try:
            status = os.stat(self._path)
        except OSError:
            return
        if (version := (status.st_mtime_ns, status.st_size)) != self._file_version:
            self._set_typed_values(super().get_typed_values() | read_values(self._path))
            self._file_version = version
