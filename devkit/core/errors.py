"""The errors devkit raises. Each has a stable code, a message with its cause, and the next step."""

lazy import errno
lazy from collections.abc import Iterable, Mapping
lazy from difflib import get_close_matches

__all__ = ["DevkitError", "MachineError", "ProjectError", "UsageError"]


class DevkitError(Exception):
    """`details` are further top-level keys of the JSON form, such as the outcomes of the other services."""

    exit_code = 1

    def __init__(self, code: str, message: str, fix: str, details: Mapping[str, object] | None = None) -> None:
        super().__init__(code, message, fix)
        self.code = code
        self.message = message
        self.fix = fix
        self.details = dict(details or {})

    def __str__(self) -> str:
        return f"error[{self.code}]: {self.message}\nnext: {self.fix}"

    def json(self) -> dict[str, object]:
        return {"ok": False, "error": {"code": self.code, "message": self.message, "fix": self.fix}, **self.details}


class ProjectError(DevkitError):
    """The project is broken: a service, page, check or expectation failed."""

    exit_code = 1


class UsageError(DevkitError):
    """The call or the config is wrong, or the directory is not a project."""

    exit_code = 2


class MachineError(DevkitError):
    """A system requirement is missing, such as tmux, a browser or disk space."""

    exit_code = 3


ERROR_TYPE_BY_EXIT_CODE = {error_type.exit_code: error_type for error_type in (ProjectError, UsageError, MachineError)}


def translate_error(error: Exception) -> DevkitError:
    """The user-facing error for any exception that reaches an entry point."""
    if isinstance(error, DevkitError):
        return error
    if isinstance(error, OSError) and error.strerror:
        path = error.filename2 or error.filename  # of a rename or a copy, the destination
        message = f"{error.strerror}: {path}" if path else error.strerror
        return MachineError("system-error", message, f"{_suggest_fix(error)}, then run this again")
    return MachineError(
        "internal-error",
        f"{type(error).__name__}: {error}",
        "this is a fault in devkit; run again with DEVKIT_DEBUG=1 for the traceback, and report it",
    )


def _suggest_fix(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        if error.filename:
            return "free some space on the disk that holds that path"
        return "free some space on the full disk (`df -h . ~ /tmp` shows which)"
    if isinstance(error, NotADirectoryError | IsADirectoryError | FileExistsError):
        return "move what is in the way there"
    return "check the free space and permissions there"


def find_closest_match(word: str, choices: Iterable[str]) -> str | None:
    """The item of `choices` that is most similar to `word`, ignoring case."""
    choices_by_folded_name = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(word.strip().casefold()[:200], choices_by_folded_name, n=1, cutoff=0)
    return choices_by_folded_name[matches[0]] if matches else None
