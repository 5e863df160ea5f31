"""The caller of a command: its working directory, environment, progress callback and cancellation token.

The daemon runs commands on behalf of other processes, so code below the command line never reads
`os.getcwd()` or `os.environ` to learn about the user. It asks `Caller.get_current()`.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import msgspec

from devkit.core import ownership, paths
from devkit.core.cancellation import CancellationToken
from devkit.core.errors import UsageError

OptionalPath = str | os.PathLike[str] | None
Names = str | Sequence[str]


def flatten_names(arguments: Iterable[Names]) -> list[str]:
    """So that `ensure("web", "api")` and `ensure(["web", "api"])` are one call."""
    return [name for each in arguments for name in ([each] if isinstance(each, str) else each)]


class Caller(msgspec.Struct, frozen=True):
    cwd: Path
    env: Mapping[str, str]
    report_progress: Callable[[str], None] = lambda line: None
    cancellation: CancellationToken = msgspec.field(default_factory=CancellationToken)

    @staticmethod
    def get_current(cwd: OptionalPath = None) -> Caller:
        """Return the caller set by `activate()`, else this process; `cwd` moves it to another directory."""
        try:
            caller = _current_caller.get(None) or Caller(Path(), paths.get_process_environment())
            directory = Path(caller.cwd, cwd or "").resolve(strict=True)
            str(directory).encode()
        except UnicodeError:
            raise UsageError("bad-usage", "the path of this directory is not UTF-8", "rename the directory") from None
        except FileNotFoundError, NotADirectoryError:
            raise UsageError(
                "no-project", f"{cwd or 'the current directory'} does not exist", "cd into your project"
            ) from None
        if caller.env.get("DEVKIT_HOME", "").startswith("~"):
            caller = msgspec.structs.replace(caller, env=paths.expand_home(caller.env))
        if not os.path.isabs(caller.env.get("DEVKIT_HOME") or "/"):
            raise UsageError(
                "bad-usage", "DEVKIT_HOME is a relative path, so it would differ by directory", "make it absolute"
            )
        return msgspec.structs.replace(caller, cwd=directory)

    @contextmanager
    def activate(self) -> Iterator[None]:
        token = _current_caller.set(self)
        try:
            yield
        finally:
            _current_caller.reset(token)
            ownership.restore_checkout_owner(self.cwd)


def get_cancellation_token() -> CancellationToken:
    """Return the token of the caller set by `activate()`, for code that is given no caller."""
    caller = _current_caller.get(None)
    return caller.cancellation if caller else CancellationToken()


_current_caller: ContextVar[Caller] = ContextVar("caller")
