import pytest

from devkit.auth.credentials import Cookie, Credentials
from devkit.auth.hosts import is_listed_host
from devkit.auth.scope import require_deliverable_cookies
from devkit.core.errors import UsageError


def test_a_secure_cookie_is_refused_where_the_browser_would_not_send_it():
    credentials = Credentials({"__Secure-sid": Cookie("1")})
    for origin in ("http://acme.localhost:2000", "https://app.invalid"):
        require_deliverable_cookies(origin, credentials)
    with pytest.raises(UsageError, match="__Secure-sid"):
        require_deliverable_cookies("http://app.invalid", credentials)


@pytest.mark.parametrize(
    ("entry", "host", "expected"),
    [
        (" DB.invalid. ", "db.INVALID", True),
        ("db.invalid:5432", "db.invalid", True),
        ("postgres://user@db.invalid:5432/app", "db.invalid", True),
        ("[2001:db8::1]:5432", "2001:db8::1", True),
        ("2001:db8::1", "2001:db8::1", True),
        ("*.dev.invalid", "db.dev.invalid", True),
        ("*.dev.invalid", "proddev.invalid", False),
        ("db.invalid", "prod.db.invalid", False),
        ("", "", False),
    ],
)
def test_host_list_entries(entry, host, expected):
    assert is_listed_host(host, [entry]) is expected
