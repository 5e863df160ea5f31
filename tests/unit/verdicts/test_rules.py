"""Rules and formatting that the corpus does not reach."""

import re

import msgspec
import pytest

from devkit.verdicts import rules
from devkit.verdicts.evaluation import build_verdict
from devkit.verdicts.observation import (
    DocumentResponse,
    FailedDownload,
    FailedRequest,
    PageObservation,
    ServerLogExcerpt,
)
from devkit.verdicts.page_state import Content, LoginForm, PageState
from devkit.verdicts.registry import RULES
from devkit.verdicts.verdict import Finding, FindingKind
from tests.support.sandbox import REPO

URL = "http://localhost:2000/orders"
TEXT_PAGE = PageState(Content.TEXT)
SERVER_ERRORS = ServerLogExcerpt("web", "  KeyError: 'total'")


def build_observation(url=URL, status=200, page=TEXT_PAGE, **fields):
    return PageObservation(url, DocumentResponse(url, status), page, requested_url=URL, **fields)


def list_findings(observation, **options):
    verdict = build_verdict(observation, **options)
    return [str(problem) for problem in verdict.problems], [str(warning) for warning in verdict.warnings]


def test_every_rule_module_is_registered_once():
    modules = [f"{rules.__name__}.{path.stem}" for path in (REPO / "devkit/verdicts/rules").glob("[a-z]*.py")]
    assert sorted(rule.check.__module__ for rule in RULES) == sorted(modules)


def test_the_manual_has_a_row_for_every_kind():
    assert set(FindingKind) <= set(re.findall(r"^\| `(\w+)` \|", (REPO / "docs/shot.md").read_text(), re.M))


def test_a_kind_behaves_as_its_string():
    finding = Finding(FindingKind.HTTP, "404")
    assert finding.kind == "http" and repr(finding) == "Finding(kind='http', message='404')"
    assert msgspec.json.encode(finding) == b'{"kind":"http","message":"404"}'


def test_an_observation_is_immutable_and_survives_json():
    observation = build_observation(server_errors=SERVER_ERRORS, exceptions=("Uncaught Error: a",))
    assert {msgspec.json.decode(msgspec.json.encode(observation), type=PageObservation)} == {observation}
    with pytest.raises(AttributeError):
        observation.url = ""


def test_a_server_error_is_a_warning_unless_a_problem_has_its_traceback():
    expected = ([], ["server: [web] logged\n  KeyError: 'total'"])
    assert list_findings(build_observation(server_errors=SERVER_ERRORS)) == expected
    expected = (["http: 500 Internal Server Error"], [])
    assert list_findings(build_observation(status=500, server_errors=SERVER_ERRORS)) == expected


def test_a_failed_download_is_a_request_problem():
    observation = build_observation(failed_downloads=(FailedDownload("/a.csv", "was cut off"),))
    assert list_findings(observation) == (["request: the download of /a.csv was cut off"], [])


@pytest.mark.parametrize(
    ("fields", "kind"),
    [({"capture_error": "no frame"}, "blank"), ({"is_outside_login_scope": True, "user": "a@example.test"}, "login")],
)
def test_some_problems_are_reported_only_on_a_page_with_no_other(fields, kind):
    assert [problem.kind for problem in build_verdict(build_observation(**fields)).problems] == [kind]
    assert [problem.kind for problem in build_verdict(build_observation(status=404, **fields)).problems] == ["http"]


def test_a_step_up_check_names_the_sudo_url():
    page = PageState(Content.TEXT, login_form=LoginForm.CREDENTIAL)
    [problem], _ = list_findings(build_observation("http://localhost:2000/confirm", page=page, user="a@example.test"))
    assert "'/__dev/sudo?returnTo=/orders'" in problem


def test_a_closed_tab_reports_only_what_happened_before_it_closed():
    observation = build_observation(page=PageState(), is_closed=True, exceptions=("Uncaught Error: a",))
    assert list_findings(observation) == (["exception: Uncaught Error: a"], [])


def test_a_crash_replaces_the_findings_about_the_display():
    verdict = build_verdict(build_observation(page=PageState(), is_crashed=True))
    assert [problem.kind for problem in verdict.problems] == ["hung"]


def test_offscreen_content_is_no_finding_in_a_full_page_screenshot():
    assert list_findings(build_observation(page=PageState(Content.OFFSCREEN), is_full_page=True)) == ([], [])


def test_strict_makes_console_errors_and_failed_requests_problems():
    request = FailedRequest("/a.png", "GET /a.png 404", "image", 404)
    observation = build_observation(console_errors=("careful",), failed_requests=(request,))
    expected = ["request: GET /a.png 404", "console: careful"]
    assert list_findings(observation) == ([], expected)
    assert list_findings(observation, strict=True) == (expected, [])


def test_findings_are_counted_and_limited():
    problems, _ = list_findings(build_observation(exceptions=("a\n  at b", "a\n  at b", *map(str, range(12)))))
    assert problems[0] == "exception: a (2 times)\n  at b"
    assert problems[10:] == ["exception: and 3 more; run `devkit logs --errors`"]


def test_a_message_is_masked_before_it_is_truncated():
    observation = build_observation(page=PageState(overlay=f"/app/src/a.js {'x' * 885} top-secret {'y' * 50}"))
    [problem], _ = list_findings(observation, mask=lambda text: text.replace("top-secret", "***"), root="/app")
    assert problem.startswith("overlay: src/a.js ") and problem.endswith(" *** y…")
