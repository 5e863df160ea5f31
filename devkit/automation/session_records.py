"""The stored record of each open session."""

from pathlib import Path

import msgspec

from devkit.automation.step_messages import is_proof_session
from devkit.browser.options import Viewport
from devkit.core import storage
from devkit.project import Project


class SessionRecord(storage.VersionedStruct, kw_only=True):
    """Outlives the browser and the daemon, so that a lost session can be reported and its page reopened."""

    url: str = ""
    base: str = ""  # the proxy's URL when `url` was saved
    user: str | None = None
    view: Viewport = msgspec.field(default_factory=Viewport)
    next_ref: int = 1
    ended: str = "devkit's daemon was restarted"


def _get_record_path(project: Project, session: str) -> Path:
    return project.state_directory / "browser" / f"{session}.json"


def load_record(project: Project, session: str) -> SessionRecord | None:
    return storage.load_struct(_get_record_path(project, session), SessionRecord)


def save_record(project: Project, session: str, record: SessionRecord) -> None:
    storage.save_struct(_get_record_path(project, session), record)


def delete_record(project: Project, session: str) -> None:
    _get_record_path(project, session).unlink(missing_ok=True)


def list_session_names(project: Project) -> list[str]:
    return sorted(
        path.stem for path in project.state_directory.glob("browser/*.json") if not is_proof_session(path.name)
    )
