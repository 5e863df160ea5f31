"""The requested page led to a sign-in page or a step-up check."""

import re
from collections.abc import Iterator
from urllib.parse import quote, urlsplit

from devkit.verdicts.observation import PageObservation
from devkit.verdicts.page_state import LoginForm
from devkit.verdicts.rule import RuleMatch, report_problem
from devkit.verdicts.verdict import FindingKind

_SIGN_IN_PATH = re.compile(r"/(log[_-]?[io]n|sign[_-]?in|sso|authorize|sessions?/new|auth(?=/?$))(\.\w+)?(/|$)", re.I)
_STEP_UP_PATH = re.compile(r"/(confirm|verify|sudo|re-?auth\w*|step-?up|2fa|mfa|otp|two[_-]factor|challenge)\b", re.I)
_RETURN_PARAMETER = re.compile(r"[?&](next|return\w*|redirect\w*|callback\w*|continue|from)=", re.I)


def check_login_required(observation: PageObservation) -> Iterator[RuleMatch]:
    requested_url, url, user = observation.requested_url, observation.url, observation.user
    login_form = observation.page.login_form
    if requested_url is None or not _is_sent_to_login(requested_url, url, login_form, user):
        return
    if not user:
        message = f"sent to the sign-in page {url}; add --as EMAIL"
    elif login_form is LoginForm.CREDENTIAL and not _SIGN_IN_PATH.search(_get_route(url)):
        sudo_path = f"/__dev/sudo?returnTo={quote(urlsplit(requested_url).path)}"
        message = f"{url} asks for a second check; to pass it, open '{sudo_path}' with --as {user}"
    else:
        message = f"got the sign-in page {url} although signed in; run `devkit preflight --as {user}`"
    yield report_problem(FindingKind.LOGIN, message)


def _is_sent_to_login(requested_url: str, url: str, login_form: LoginForm, user: str | None) -> bool:
    requested_route, route = _get_route(requested_url), _get_route(url)
    if _SIGN_IN_PATH.search(requested_route):
        return False
    if requested_route == route:
        return bool(user) and login_form is LoginForm.SIGN_IN
    if login_form is LoginForm.CREDENTIAL and (_RETURN_PARAMETER.search(url) or _STEP_UP_PATH.search(route)):
        return True
    return login_form is LoginForm.SIGN_IN or bool(_SIGN_IN_PATH.search(route))


def _get_route(url: str) -> str:
    """The path of `url`, followed by a hash router's path."""
    parts = urlsplit(url)
    hash_path = parts.fragment.lstrip("!").partition("?")[0]
    return (parts.path.rstrip("/") + (hash_path if hash_path.startswith("/") else "")).rstrip("/")
