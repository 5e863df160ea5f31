import pytest

from devkit.proxy import csp


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("default-src 'self'; img-src *", None),
        ("frame-ancestors 'none'", None),
        ("default-src 'none'", "default-src 'none'; script-src O/__dev/console.js; connect-src O/__dev/console"),
        ("script-src 'unsafe-inline'", "script-src 'unsafe-inline' O/__dev/console.js"),
        ("script-src 'self' 'strict-dynamic'", f"script-src 'self' 'strict-dynamic' '{csp.get_script_hash()}'"),
        ("script-src a; Script-Src-Elem b", "script-src a; Script-Src-Elem b O/__dev/console.js"),
        ("connect-src a,connect-src 'NONE'", "connect-src a O/__dev/console,connect-src O/__dev/console"),
    ],
    ids=range(7),
)
def test_a_policy_is_relaxed_no_more_than_needed(before, after):
    assert csp.relax_header(before, "O") == (after or before)
