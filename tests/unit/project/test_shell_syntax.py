import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from devkit.project.shell_syntax import parse_commands


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("", [("", ())]),
        ("a 'b && c' 2>&1 && d \\\n e", [("", ("a", "b && c")), ("&&", ("d", "e"))]),
        ("a url#x; b '#y' # c; d", [("", ("a", "url#x")), (";", ("b", "#y"))]),
        ("a # it's\nb &", [("", ("a",)), ("\n", ("b",)), ("&", ())]),
        ("cat <<X\nit's\nX", [("", ("sh",))]),
    ],
)
def test_splits_at_operators_outside_quotes_and_comments(script, expected):
    assert list(parse_commands(script)) == expected


words = st.text("a #'\"\\$;&|(=", max_size=6).map(lambda text: f"x{text}")


@given(st.lists(st.lists(words, min_size=1, max_size=3).map(tuple), min_size=1, max_size=3))
def test_quoted_words_round_trip(commands):
    assert [each.words for each in parse_commands(" && ".join(map(shlex.join, commands)))] == commands
