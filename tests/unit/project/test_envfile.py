import io
import subprocess
import sys

import pytest
from dotenv import dotenv_values
from hypothesis import given, seed
from hypothesis import strategies as st

from devkit.core.errors import UsageError
from devkit.frameworks.descriptor import Dialect
from devkit.project import envfile

CLEAN = 'A=1\nB="two\nlines"\nC=\'${A}\'\nD="${A}/d"\n'
VALUES = {"A": "1", "B": "two\nlines", "C": "${A}", "D": "1/d"}
keys = st.from_regex(r"[E-Z][A-Z_]{0,8}", fullmatch=True)
values = st.text(st.characters(codec="utf-8", exclude_characters="\0\r"), max_size=30)


def read_values(path):
    return envfile.resolve_entries(envfile.read_entries(path), {})


@given(
    bom=st.sampled_from(["", "\ufeff"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    lead=st.sampled_from(["", "export ", "  ", "# note\n\n"]),
    last=st.booleans(),
    added=st.dictionaries(keys, values | st.sampled_from(["${A}", "\\", "'", " # x"]), max_size=3),
)
def test_bom_crlf_and_spacing_do_not_change_values_before_or_after_appending(
    tmp_path_factory, bom, newline, lead, last, added
):
    path = tmp_path_factory.getbasetemp() / "variant.env"
    text = bom + lead + CLEAN.replace("\nD=", f"\n{lead}D = ")
    path.write_bytes(before := (text if last else text.rstrip("\n")).replace("\n", newline).encode())
    assert read_values(path) == VALUES
    envfile.append_raw_values(path, {key: envfile.quote_value(value) for key, value in added.items()})
    assert read_values(path) == VALUES | added
    assert path.read_bytes().startswith(before)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'A=1\n\nB="open hunter2\n', "line 3"),
        (b"A=1\nB is hunter2\n", "line 2"),
        ("A=hunter2".encode("utf-16"), "not UTF-8"),
        (b"A=" + b"x" * 1_000_000, "larger than"),
        (b"A=xxxxxxxxxx\n" + b"A=${A}${A}${A}${A}\n" * 40, "A is longer than"),
        (b"A=" + b"x" * 100_000 + b"\nB=${A}" * 50, "the expanded file is longer than"),
    ],
    ids=range(6),
)
def test_a_bad_file_names_the_cause_and_no_value(tmp_path, content, message):
    (tmp_path / "f").write_bytes(content)
    with pytest.raises(UsageError, match=message) as raised:
        read_values(tmp_path / "f")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("B=https://$A/v1", "https://a/v1"),
        ("B=pa$word", "pa$word"),
        (r"B=pa\$A", "pa$A"),
        ("B=${NONE:-${NONE:-${A}}}/x", "a/x"),
        ("B=${NONE-default}${EMPTY-default}${EMPTY:-d}", "defaultd"),
        ("B=${A:+set}${NONE:+set}", "set"),
        ("B=${NONE:-open", "${NONE:-open"),
        ('B={"a":{"b":1}}', '{"a":{"b":1}}'),
        ('B=`it\'s\n"open"` # note', 'it\'s\n"open"'),
        ('B="{"beta":1}" # "note"', '{"beta":1}'),
        ('B="C:\\dir\\"', "C:\\dir\\"),
        ("B: a=b", "a=b"),
        ("B=#fff # note", "#fff"),
    ],
)
def test_reads_the_syntax_of_every_loader(tmp_path, line, expected):
    (tmp_path / "f").write_text(f"A=a\nEMPTY=\n{line}\nC=c\n")
    assert read_values(tmp_path / "f") == {"A": "a", "EMPTY": "", "B": expected, "C": "c"}


@seed(1)
@given(st.lists(st.sampled_from([*"\"'`\\#=: \n{}$-aA", "A=", "export ", "${A", ":-"]), max_size=30).map("".join))
def test_any_text_is_parsed_or_rejected_with_a_line_number(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "arbitrary.env"
    path.write_text(f"FIRST=1\n{content}")
    candidates = envfile.read_candidates([path], {})
    assert candidates["FIRST"] == {"1"}
    try:
        assert all(value in candidates[key] for key, value in read_values(path).items())
    except UsageError as error:
        assert ", line " in error.message


@seed(2)
@given(
    quote=st.sampled_from(["", "'", '"']),
    body=st.text("ab n#=\\'\"\t\né", max_size=12),
    suffix=st.sampled_from(["", " # c"]),
)
def test_a_value_that_python_dotenv_reads_is_read_identically(tmp_path_factory, quote, body, suffix):
    path = tmp_path_factory.getbasetemp() / "differential.env"
    path.write_text(content := f"KEY={quote}{body}{quote}{suffix}\n")
    if (expected := dotenv_values(stream=io.StringIO(content)).get("KEY")) is not None:
        for dialect in (Dialect.DEVKIT, Dialect.PYTHON):
            assert envfile.read_entries(path, strict=False, dialect=dialect)[0].value == expected


def test_candidates_include_overridden_values_in_every_dialect(tmp_path):
    (tmp_path / ".env").write_text("KEY=pa$word#1\nURL=db://${DB}\n")
    (tmp_path / ".env.local").write_bytes(b"# caf\xe9\nKEY=local\nDB=remote\n")
    (tmp_path / ".env.example").write_text("KEY=example\n")
    candidates = envfile.read_candidates(envfile.list_files(tmp_path), {})
    assert candidates["KEY"] == {"pa$word#1", "pa$word", "pa", "local"}
    assert "db://remote" in candidates["URL"]


def test_append_that_runs_out_of_space_changes_nothing_and_names_the_path(tmp_path):
    path = tmp_path / ".env.local"
    path.write_text("A=1\n")
    program = """
import resource, sys
from devkit.core.errors import translate_error
from devkit.project.envfile import append_raw_values
resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16))
try:
    append_raw_values(sys.argv[1], {"SECRET": "1234567890"})
except OSError as error:
    print(translate_error(error))
"""
    output = subprocess.run(
        [sys.executable, "-B", "-c", program, path], capture_output=True, text=True, check=True
    ).stdout
    assert "system-error" in output and str(path) in output
    assert path.read_text() == "A=1\n"
