import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic_ai import ToolFailed

from devkit.agents.engine.mask_restoration import MaskRestorer
from devkit.core.masking.masker import Masker

PRIVATE_KEY = "\n".join(("-----BEGIN " + "PRIVATE KEY-----", "MIIE" + "vQ4x" * 15, "-----END " + "PRIVATE KEY-----"))
MASKER = Masker(["first-secret-1", "second-secret-2", "postgres"])
LINES = ["a = 'first-secret-1'", "a = 'second-secret-2'", "a = '***'", "PASSWORD=postgres\r", "***", "", PRIVATE_KEY]
SECTIONS = "one:\n  key: first-secret-1\ntwo:\n  key: second-secret-2\n"


@given(st.lists(st.sampled_from(LINES), max_size=8))
def test_restoring_a_masked_file_gives_the_original(lines):
    original = "\n".join(lines)
    assert MaskRestorer(MASKER, MASKER(original)).restore(original, MASKER(original), "a") == original


@pytest.mark.parametrize("edited", ["two:\n  key: ***\n", "two:\n  key: ***\none:\n  key: ***\n", "renamed(***)\n"])
def test_a_mask_that_cannot_be_traced_to_one_secret_is_refused(edited):
    with pytest.raises(ToolFailed, match=r"a\.yml was not changed: line"):
        MaskRestorer(MASKER).restore(SECTIONS, edited, "a.yml")


def test_literal_asterisks_are_written():
    text = "***bold***\n***\n/*******/\nreturn '***'\n"
    assert MaskRestorer(MASKER, "key = ***").restore("", text, "a") == text
    assert MaskRestorer(MASKER).restore("", "MASK = '***'", "a") == "MASK = '***'"
