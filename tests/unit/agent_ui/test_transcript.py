"""How entries and threads are laid out, and what Markdown may become."""

import re
from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st

from devkit.agents.threads.records import Entry, ThreadSummary
from devkit.agents.ui import markup
from devkit.agents.ui.transcript import TranscriptBlock, pair_tool_calls
from devkit.agents.ui.views import sort_thread_tree

ALLOWED_TAG = re.compile("p|br|a|em|strong|s|code|pre|span|[uo]l|li|blockquote|h[r1-6]|t(able|head|body|[rhd])")
FRAGMENTS = [
    *("[x](", "![x](", "[x]: ", "[x]", "![x]", ")", "<", ">", '"', "'", " ", "\n", "```", "`", "**", "|a|\n|-:|\n"),
    *("javascript:1", "JaVa&#x73;cript:1", "data:image/png;base64,A", "//example.test", "/connect", " onload=1 "),
    *("https://example.test/a", "<img src=x>", "<script>", "<!--", "[x]()", "![x](https://example.test/a)"),
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join))
def test_markdown_gives_only_harmless_tags_and_external_links(text):
    class Checker(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert ALLOWED_TAG.fullmatch(tag)
            assert dict(attributes).keys() <= {"href", "title", "target", "rel", "class", "start"}
            assert dict(attributes).get("href", "https://").startswith("https://")

    Checker().feed(markup.render_markdown(text))


def test_a_result_joins_its_call_and_only_a_busy_turn_has_running_calls():
    def create_tool_entry(kind, call):
        return Entry(kind, "{}", tool="t", call=call)

    entries = [
        create_tool_entry("tool_call", "cut"),
        Entry("cancelled", ""),
        create_tool_entry("tool_call", "a"),
        create_tool_entry("tool_call", "b"),
    ]
    entries.append(create_tool_entry("tool_result", "b"))
    states = [(bool(block.result), block.running) for block in pair_tool_calls(entries, is_active=True)]
    assert states == [(False, False), (False, False), (False, True), (True, False)]
    assert not any(block.running for block in pair_tool_calls(entries, is_active=False))


def test_arguments_that_are_not_a_json_object_are_shown_as_they_came():
    for text in ('{"cut off', "[1]", '{"a":' + "[" * 100_000):
        assert TranscriptBlock(Entry("tool_call", text)).arguments == {"": text}


def test_threads_follow_their_parents_with_the_newest_tree_first():
    parents = {"old": None, "first": "old", "new": None, "second": "old", "below": "first", "orphan": "unlisted"}
    rows = [
        ThreadSummary(thread_id, "", "", None, "", "idle", parent, created, 0, 0, None)
        for created, (thread_id, parent) in enumerate(parents.items())
    ]
    ordered = [(row.id, depth) for row, depth in sort_thread_tree(rows)]
    assert ordered == [("orphan", 0), ("new", 0), ("old", 0), ("first", 1), ("below", 2), ("second", 1)]
