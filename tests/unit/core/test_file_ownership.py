"""Root in another user's directory. These tests need root, as CI has."""

import os

import pytest

from devkit.core import ownership, paths, storage
from devkit.core.errors import MachineError

OWNER = (54_321, 54_322)


def change_tree_owner(root):
    for path in (root, *root.rglob("*")):
        os.chown(path, *OWNER, follow_symlinks=False)


def test_a_link_does_not_pass_on_a_file_outside_the_checkout(tmp_path):
    (root := tmp_path / "app").mkdir()
    (root / ".amp").mkdir()
    change_tree_owner(root)
    (shared := tmp_path / "shared").mkdir()
    (shared / "file").touch()
    (root / ".amp/directory").symlink_to(shared)
    (root / ".amp/hard-link").hardlink_to(shared / "file")
    ownership.restore_checkout_owner(root)
    assert shared.stat().st_uid == (shared / "file").stat().st_uid == 0


def test_root_keeps_its_state_out_of_another_users_home(tmp_path):
    env = {"HOME": str(tmp_path)}
    assert paths.get_state_directory(env) == f"{tmp_path}/.local/state/devkit"
    change_tree_owner(tmp_path)
    assert paths.get_state_directory(env) == os.path.expanduser("~root/.local/state/devkit")
    assert paths.get_config_directory(env) == os.path.expanduser("~root/.config/devkit")
    with pytest.raises(MachineError, match="folder-not-ours"), storage.lock_file(tmp_path / "lock", 1):
        pass
    assert not list(tmp_path.iterdir())
