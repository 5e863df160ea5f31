import base64
import time

import pytest

from devkit.auth.credentials import build_credentials, parse_output
from devkit.core.errors import ProjectError

SID = '{"cookies": {"sid": "s3cret"}}'


@pytest.mark.parametrize(
    "output",
    [
        SID,
        f"\ufeff{SID}\r\n",
        f"> app@1 login\n> node login\n\n{SID}\n",
        f"{SID}\nDone in 0.2s",
        f'{{"level": 30}}\n{SID}\n{{"level": 30}}',
        SID.replace(" ", "\n  "),
    ],
)
def test_the_object_is_found_among_other_output(output):
    assert (
        build_credentials(parse_output(output)).cookies["sid"].format_header("sid")
        == "sid=s3cret; Path=/; SameSite=Lax"
    )


@pytest.mark.parametrize(
    "output",
    [
        "s3cret",
        '["s3cret"]',
        '{"cookies": ["s3cret"]}',
        '{"cookies": {"sid": "s3cret; Domain=other.test"}}',
        '{"cookies": {"sid": "s3cret\\r\\nLocation: /"}}',
        '{"cookies": {"a b": "s3cret"}}',
        '{"cookies": {"sid": "' + "s3cret" * 1000 + '"}}',
    ],
)
def test_invalid_output_is_explained_and_never_shown(output):
    with pytest.raises(ProjectError) as raised:
        build_credentials(parse_output(output))
    assert raised.value.code == "bad-login-reply"
    assert "s3cret" not in str(raised.value)


def test_a_sign_in_expires_with_its_earliest_part():
    claims = base64.urlsafe_b64encode(b'{"exp": 1234}').decode().rstrip("=")
    assert (
        build_credentials(parse_output(f'{{"local_storage": {{"auth": {{"token": "eyJhbGci.{claims}.x"}}}}}}')).expires
        == 1234
    )
    assert (
        build_credentials(parse_output('{"cookies": {"a": {"value": "b", "max_age": 5}}, "expires_in": 99}')).expires
        <= time.time() + 5
    )
