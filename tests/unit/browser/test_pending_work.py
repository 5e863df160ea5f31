"""Readiness decisions, on the recorded samples of the corpus and on constructed ones."""

import pytest
from msgspec.structs import replace

from devkit.browser.budgets import BUDGETS
from devkit.browser.pending_work import NetworkSample, ReadinessSample, RequestSample, list_pending_work
from devkit.browser.probe import PageActivity
from devkit.verdicts.page_state import Confidence, Content, PageState
from tests.corpus import PAGES
from tests.corpus.recordings import load_recordings

FINISHED_PAGE = PageState(Content.TEXT)
LOADING_PAGE = PageState(Content.TEXT, indicator="a skeleton", confidence=Confidence.HIGH)


def build_sample(page=FINISHED_PAGE, requests=(), **activity):
    return ReadinessSample(page, PageActivity(**activity), NetworkSample(requests), remaining_seconds=10)


def list_kinds(sample):
    return [work.kind for work in list_pending_work(sample)]


@pytest.mark.parametrize("group", sorted({page.group for page in PAGES.values()}))
def test_recorded_samples_give_the_same_pending_work(group):
    for name in (page.name for page in PAGES.values() if page.group == group):
        for recorded in load_recordings()[name].samples:
            assert list_pending_work(recorded.sample) == recorded.pending_work, name


def test_a_request_past_its_budget_is_awaited_only_by_a_loading_page():
    requests = (RequestSample("GET http://localhost/report", "fetch", is_within_budget=False),)
    assert list_kinds(build_sample(FINISHED_PAGE, requests)) == []
    assert list_kinds(build_sample(LOADING_PAGE, requests)) == ["request"]


def test_code_that_a_dev_server_compiles_is_awaited_past_its_budget():
    requests = (RequestSample("GET http://localhost/src/App.tsx", "script", is_within_budget=False),)
    assert list_kinds(build_sample(FINISHED_PAGE, requests)) == ["request"]


def test_an_ambiguous_indicator_waits_for_a_socket_only_within_its_budget():
    sample = build_sample(replace(LOADING_PAGE, confidence=Confidence.MEDIUM), stream="the socket")
    assert list_kinds(sample) == ["stream"]
    assert list_kinds(replace(sample, indicator_seconds=BUDGETS.ambiguous_indicator)) == []


def test_a_failed_page_waits_only_for_the_error_overlay_of_its_dev_server():
    sample = replace(build_sample(PageState(), has_hot_reload=True, timer="a timer"), has_load_failure=True)
    assert list_kinds(sample) == ["error-overlay"]
    assert list_kinds(replace(sample, idle_seconds=BUDGETS.error_overlay)) == []
