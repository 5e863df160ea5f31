"""The rules give every recorded corpus page its labelled verdict. `python -m tests.corpus.record` re-records."""

import pytest

from devkit.verdicts.evaluation import build_verdict
from tests.corpus import PAGES
from tests.corpus.recordings import load_recordings


def get_verdict(name):
    return build_verdict(load_recordings()[name].observation)


def join_messages(findings):
    return "\n".join(finding.message for finding in findings)


def test_every_page_has_a_current_recording():
    checksums = {name: recording.checksum for name, recording in load_recordings().items()}
    assert checksums == {name: page.checksum for name, page in PAGES.items()}, "run python -m tests.corpus.record NAME"


@pytest.mark.parametrize("page", PAGES.values(), ids=lambda page: f"{page.group}/{page.name}")
def test_verdict(page):
    verdict = get_verdict(page.name)
    assert {problem.kind for problem in verdict.problems} == page.problems, verdict
    if not page.problems:
        has_warning = verdict.warnings or verdict.dialogs or load_recordings()[page.name].has_capture_warning
        assert bool(has_warning) == ("warns" in page.labels), verdict


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("throws-while-rendering", "reading 'map')\n  at Orders"),
        ("server-error", "KeyError: 'report'"),
        ("api-error", "KeyError: 'orders'"),
        ("api-error-behind-cors", "KeyError: 'cors'"),
        ("api-error-unlogged", "out of stock"),
        ("api-error-retried", "(2 times)\nbusy"),
        ("caught-by-a-boundary", "Error: no user"),
        ("api-error-page", "\nNo table"),
        ("missing-script", "/missing.js 404"),
        ("vite-overlay", "Unexpected token"),
        ("webpack-overlay", "Compiled with problems"),
        ("server-sends-to-login", "add --as EMAIL"),
        ("spinner-for-ever", "/never; the page shows a spinner"),
        ("loading-for-ever", "/socket"),
        ("reload-loop", "keeps reloading"),
    ],
)
def test_a_problem_names_its_cause(name, expected):
    assert expected in join_messages(get_verdict(name).problems)


def test_an_error_with_no_traceback_gets_no_other_pages():
    assert "KeyError" not in join_messages(get_verdict("empty-error").problems)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("long-poll", "/never is still open after 3 s: taken for a long poll"),
        ("font-never-arrives", "the font has not arrived"),
        ("frame-never-arrives", "the frame has not arrived"),
        ("apologises", 'the page says "Failed to load your orders"'),
    ],
)
def test_a_warning_names_its_cause(name, expected):
    assert expected in join_messages(get_verdict(name).warnings)


def test_a_link_to_no_content_keeps_the_status_of_the_page():
    assert get_verdict("goes-to-no-content").status == 200
