import pytest
from hypothesis import given
from hypothesis import strategies as st

from devkit.core.errors import UsageError
from devkit.dashboard.auth_endpoints import parse_return_path

ORIGIN = "http://localhost:2000"
CROSS_ORIGIN_VALUES = [
    "//other.test",
    "/\\other.test",
    "/\t/other.test",
    "https://other.test",
    "javascript:alert(1)",
    "orders",
]


@pytest.mark.parametrize(
    "return_to", [*CROSS_ORIGIN_VALUES, f"{ORIGIN}.other.test/", f"{ORIGIN}@other.test", f"{ORIGIN}//other.test"]
)
def test_return_to_cannot_leave_the_origin(return_to):
    with pytest.raises(UsageError):
        parse_return_path(return_to, ORIGIN)


@given(st.text("/\\.:@ \t\r\n%aü"))
def test_an_accepted_return_to_is_one_line_and_a_path(return_to):
    try:
        path = parse_return_path(return_to, ORIGIN)
    except UsageError:
        return
    assert path[0] == "/" and path[1:2] != "/" and path.isascii() and not set(path) & set("\\ \t\r\n")
