import codecs
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from devkit.proxy.inject import ScriptInjector

TAG = "<script src=/ours></script>"


def inject_tag(data, cuts=(), **options):
    injector = ScriptInjector(TAG, **options)
    chunks = [data[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    return b"".join(map(injector.feed, chunks)) + injector.feed(b"", is_final=True)


cuts = st.lists(st.integers(0, 200), max_size=40) | st.just(range(400))
filler = st.lists(st.sampled_from([" ", "\r\n", "<!-- <head> é -->", "<!-->", "<!-- > --!>", "<?xml v?>"])).map("".join)
openings = st.tuples(
    filler,
    st.sampled_from(["", "<!DOCTYPE html>", '<!doctype html PUBLIC "x">']),
    filler,
    st.sampled_from(["", "<html>", "<HTML\nlang=en data-x='a>b' y = \"<head>\">"]),
    filler,
    st.sampled_from(["", "<head>", '<HEAD data-x=">">']),
).map("".join)
rests = st.tuples(st.sampled_from(["<title>", "<header>", "<meta a>", "<script>'<head>'", "h"]), st.text()).map("".join)
charsets = st.sampled_from(
    [
        (b"", "utf-8", ""),
        (codecs.BOM_UTF8, "utf-8", "utf-16"),
        (b"", "shift_jis", "shift_jis"),
        (codecs.BOM_UTF16_BE, "utf-16-be", ""),
        (b"", "utf-16-le", "utf-16"),
    ]
)


@given(openings, rests, charsets, cuts)
def test_the_tag_comes_before_all_content_however_the_page_is_cut(opening, rest, charset, cuts):
    byte_order_mark, codec, label = charset
    page, expected = (byte_order_mark + (opening + tag + rest).encode(codec, "replace") for tag in ("", TAG))
    assert inject_tag(page, cuts, charset=label) == expected


@given(st.lists(st.sampled_from([b"<", b"head", b"meta ", b"!--", b">", b"\xff\xfe", b'="']) | st.binary()), cuts)
def test_no_byte_is_lost_whatever_comes(parts, cuts):
    data = b"".join(parts)
    result = inject_tag(data, cuts)
    assert result == inject_tag(data)
    assert data in [result.replace(TAG.encode(codec), b"", 1) for codec in ("ascii", "utf-16-le", "utf-16-be")]


@given(cuts)
def test_a_policy_in_a_meta_tag_is_relaxed_in_the_head_alone(cuts):
    meta = """<META content="connect-src 'none'" http-equiv=Content-Security-Policy>"""
    result = inject_tag(f"<head><meta charset=utf-8>{meta}</head>{meta}".encode(), cuts, relax_csp=lambda _: "x 'y'")
    relaxed = '<META content="x &#x27;y&#x27;" http-equiv=Content-Security-Policy>'
    assert result.decode() == f"<head>{TAG}<meta charset=utf-8>{relaxed}</head>{meta}"


@pytest.mark.parametrize(
    "start", [b"<!--", b"<html a='", b"<head><meta ", b"<head>" + b"<meta " * 40_000], ids=range(4)
)
def test_markup_that_never_closes_is_not_held_for_ever(start):
    assert ScriptInjector(TAG).feed(start + b"x" * 300_000).endswith(b"x" * 300_000)
