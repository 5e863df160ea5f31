import errno
import os
import resource

import pytest

from devkit.core import storage
from devkit.core.errors import translate_error


def test_a_failed_write_names_the_destination_and_keeps_its_content(tmp_path):
    storage.write_atomically(path := tmp_path / "lease.json", b"before")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        with pytest.raises(OSError) as raised:
            storage.write_atomically(path, b"x" * 100)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert translate_error(raised.value).message == f"{os.strerror(errno.EFBIG)}: {path}"
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"before"
