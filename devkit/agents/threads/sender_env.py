"""Passes a sender's environment variables to a long-running process, through private files.

Restarting the worker for each new shell would interrupt its turns, and the database may be shared, so it must not hold
secrets. A file is needed only so that the process can resume after a crash: `prune_files` moves the rest into memory.
"""

import hashlib
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from devkit.core import storage

THREAD_VARIABLE = "DEVKIT_THREAD"
LATEST = "latest"
_TRANSIENT_VARIABLES = (THREAD_VARIABLE, "_", "OLDPWD", "PWD", "SHLVL")


class _StoredEnv(storage.VersionedStruct):
    values: list[tuple[bytes, bytes]]  # a variable need not be valid UTF-8


class EnvPublisher:
    """The sender's side: writes `env` under `directory`, as `name` and as `LATEST`."""

    def __init__(self, directory: Path, env: Mapping[str, str]) -> None:
        pairs = [
            (_encode_text(key), _encode_text(text))
            for key, text in sorted(env.items())
            if key not in _TRANSIENT_VARIABLES
        ]
        self._data = msgspec.json.encode(_StoredEnv(pairs))
        self.name = hashlib.sha256(self._data).hexdigest()[:24]
        self._paths = [directory / "env" / name for name in (self.name, LATEST)]
        self._is_written = False

    @contextmanager
    def publish_env(self) -> Iterator[None]:
        """Make the files exist before the block, and after it: the reader may have pruned them during it."""
        self._write_files()
        yield
        self._write_files()

    def _write_files(self) -> None:
        if not (self._is_written and all(path.exists() for path in self._paths)):
            for path in self._paths:
                storage.write_atomically(path, self._data)
            self._is_written = True


class EnvReader:
    """The long-running process's side."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory / "env"
        self._pruned: dict[str, _StoredEnv] = {}
        self._lock = threading.Lock()

    def load_env(self, name: str | None = None) -> dict[str, str]:
        """The environment `name`. For one that was published on another machine, or None, the latest one here."""
        with self._lock:
            stored = self._load_stored(Path(name or LATEST).name) or self._load_stored(LATEST) or _StoredEnv([])
        return {_decode_text(key): _decode_text(text) for key, text in stored.values}

    def prune_files(self, required_names: Collection[str] = ()) -> None:
        """Leave exactly `required_names` on disk. The other environments stay available to this object."""
        with self._lock:
            on_disk = {path.name for path in self._directory.glob("[!.]*")}
            for name in on_disk.difference(required_names):
                if stored := storage.load_struct(self._directory / name, _StoredEnv):
                    self._pruned[name] = stored
                with suppress(FileNotFoundError):
                    (self._directory / name).unlink()
            for name in (self._pruned.keys() - on_disk).intersection(required_names):
                storage.save_struct(self._directory / name, self._pruned[name])

    def _load_stored(self, name: str) -> _StoredEnv | None:
        return storage.load_struct(self._directory / name, _StoredEnv) or self._pruned.get(name)


def _encode_text(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _decode_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")
