import difflib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from devkit.agents.engine import patch


def apply_patch_body(directory, body):
    return patch.apply_patch(f"*** Begin Patch\n{body}\n*** End Patch\n", lambda name: directory / name)


def test_a_patch_adds_updates_moves_and_deletes(tmp_path):
    (tmp_path / "old").write_text("x")
    (tmp_path / "a.sh").write_bytes(b"\xef\xbb\xbfone() {\r\n  same\r\n}\r\ntwo() {\r\n  same\r\n}\xff")
    (tmp_path / "a.sh").chmod(0o755)
    update = "*** Update File: a.sh\n*** Move to: b.sh\n@@ two() {\n-  same\n+  other"
    apply_patch_body(tmp_path, f"*** Add File: new/n.txt\n+hello\n+\n{update}\n*** Delete File: old")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b.sh", "new"]
    assert (tmp_path / "new/n.txt").read_text() == "hello\n\n"
    assert (tmp_path / "b.sh").read_bytes() == b"\xef\xbb\xbfone() {\r\n  same\r\n}\r\ntwo() {\r\n  other\r\n}\xff"
    assert (tmp_path / "b.sh").stat().st_mode & 0o100


@pytest.mark.parametrize(
    "bad",
    [
        "*** Update File: b\n-missing",
        "*** Update File: b\nno sign",
        "*** Update File: b\n*** Move to: a",
        "*** Add File: b\n+again",
        "*** Add File: b/c\n+x",
        "*** Delete File: none",
    ],
)
def test_a_patch_that_does_not_fit_changes_nothing(tmp_path, bad):
    for name in "ab":
        (tmp_path / name).write_text(f"{name}\n")
    with pytest.raises(patch.PatchError):
        apply_patch_body(tmp_path, f"*** Update File: a\n-a\n+changed\n{bad}")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "a\n", "b": "b\n"}


unique_lines = st.lists(st.text("ab +-@", max_size=3), min_size=1, max_size=12, unique=True)


@given(unique_lines, unique_lines)
def test_any_diff_applies(old, new):
    diff = list(difflib.unified_diff(old, new, lineterm=""))[2:]
    assert patch.apply_hunks("\n".join(old) + "\n", diff, "file") == "\n".join(new) + "\n"
