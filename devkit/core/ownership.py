"""Keeps what root writes in another user's checkout owned by that user.

The rule: a file that root creates gets the owner of its directory. For any other user these functions change no owner.
The runner imports this module: standard library only.
"""

import os
import stat

_CHECKOUT_ENTRIES = (".amp", ".env.local")


def inherit_owner(path: str | os.PathLike[str]) -> None:
    """Give `path`, which this process has just created, the owner and group of its directory."""
    if os.geteuid() == 0:
        _change_owner(os.fspath(path), os.stat(os.path.dirname(path) or "."))


def make_directories(path: str | os.PathLike[str], mode: int = 0o777) -> None:
    """Create `path` with `mode`, and its missing parents with the default mode, each with its parent's owner."""
    if os.path.isdir(path):
        return
    if (parent := os.path.dirname(path)) and not os.path.lexists(parent):
        make_directories(parent)
    try:
        os.mkdir(path, mode)
    except FileExistsError:
        if not os.path.isdir(path):
            raise
    else:
        inherit_owner(path)


def restore_checkout_owner(cwd: str | os.PathLike[str]) -> None:
    """Apply the rule to all of devkit's files in the checkout around `cwd`, whichever library or program wrote them."""
    if os.geteuid() != 0:
        return
    try:
        root = os.path.abspath(cwd)
        while not any(os.path.lexists(os.path.join(root, name)) for name in (".amp", ".git")):
            if root == (root := os.path.dirname(root)):
                return
        if (owner := os.stat(root)).st_uid == 0:
            return
        for name in _CHECKOUT_ENTRIES:
            _change_owner(os.path.join(root, name), owner)
        for _, directories, files, descriptor in os.fwalk(os.path.join(root, ".amp")):
            for name in (*directories, *files):
                _change_owner(name, owner, descriptor)
    except OSError:
        pass  # the checkout has no `.amp`, or is being deleted


def _change_owner(path: str, owner: os.stat_result, directory_descriptor: int | None = None) -> None:
    """Changes only root's files, and none that a symbolic or hard link shares with another location."""
    if owner.st_uid == 0:
        return
    try:
        status = os.lstat(path, dir_fd=directory_descriptor)
        if status.st_uid == 0 and (status.st_nlink == 1 or stat.S_ISDIR(status.st_mode)):
            os.chown(path, owner.st_uid, owner.st_gid, dir_fd=directory_descriptor, follow_symlinks=False)
    except OSError:
        pass  # it has been deleted, or the file system has no owners
