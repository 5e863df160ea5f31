"""Where `browser state` saves cookies by default: in the per-user state, which no dev server serves."""

import itertools
import shutil
from pathlib import Path

from devkit.core import storage
from devkit.project import Checkout
from devkit.project.git import is_tracked

_SNIFF_BYTES = 200


def get_default_path(checkout: Checkout, session: str) -> Path:
    return _get_directory(checkout) / f"state-{session}.json"


def is_storage_state(path: Path) -> bool:
    """Whether `path` is an empty file, or begins like a Playwright storage state."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        prefix = file.read(_SNIFF_BYTES)
    return not prefix or b'"cookies"' in prefix


def migrate_legacy_files(checkout: Checkout) -> None:
    """Move the `.amp/in/state-*.json` files of earlier versions out of `checkout`, and log each new path.

    This runs once per checkout, so that a file which the user saves there later, by an explicit path, stays.
    """
    directory = _get_directory(checkout)
    if (marker := directory / "migrated.json").exists():
        return
    storage.make_private_directory(directory)
    for source in sorted(checkout.log_path.parent.glob("state-*.json")):
        try:
            if source.is_symlink() or not is_storage_state(source) or is_tracked(source):
                continue
            names = itertools.chain([source.name], (f"{source.stem}.{index}.json" for index in itertools.count(2)))
            destination = next(directory / name for name in names if not (directory / name).exists())
            shutil.move(source, destination)
        except OSError as error:
            checkout.append_log(
                "devkit", f"could not move the saved cookies in {source} to {directory}: {error.strerror}"
            )
            return
        checkout.append_log("devkit", f"moved the saved cookies in {source} to {destination}")
    storage.save_struct(marker, storage.VersionedStruct())


def _get_directory(checkout: Checkout) -> Path:
    return checkout.state_directory / "storage-state"
