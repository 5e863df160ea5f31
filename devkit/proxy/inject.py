"""Inserts a tag at the start of an HTML document's head while the document streams.

All other bytes are preserved in any charset, and no line is added, so inline scripts keep their line numbers. Only two
meta tags are rewritten: a CSP that would block the script's POSTs, and a refresh to the app's port.
"""

import codecs
import html
import re
from collections.abc import Callable
from functools import partial

_FLAGS = re.I | re.S | re.A
_ATTRIBUTES = r"""(?=[\s/>])(?>(?:=\s*+(?:"[^"]*+"|'[^']*+'|(?!["'])[^\s>]*+)|[^>=]++)*)>"""
_BEFORE_HEAD = re.compile(
    rf"(?:[ \t\n\f\r]|<!--(?:-?>|.*?--!?>)|(?P<whole><!doctype[^>]*+>|<html{_ATTRIBUTES})|<(?:!(?!--)|\?)[^>]*+>)*"
    rf"(?P<head><head{_ATTRIBUTES})?",
    _FLAGS,
)
_INCOMPLETE_TAG = re.compile(r"<[!?]|<(?:html|head)[\s/]|(?:<(?:h(?:t(?:ml?)?|e(?:ad?)?)?)?)?\Z", _FLAGS)
_IN_HEAD = re.compile(
    rf"(?P<meta><meta{_ATTRIBUTES})|(?P<end></head[\s>]|<body[\s>])|<meta[\s/].*|</?[a-z]{{0,4}}\Z", _FLAGS
)
_HTTP_EQUIV = re.compile(r"""\shttp-equiv\s*=\s*["']?(content-security-policy|refresh)["'\s/>]""", _FLAGS)
_CONTENT = re.compile(r"""(\scontent\s*=\s*)(["'])(.*?)\2""", _FLAGS)
_MAX_BUFFER_BYTES = 256_000
_BYTE_ORDER_MARKS = {codecs.BOM_UTF8: "latin-1", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class ScriptInjector:
    """With `require_full_document`, `tag` is inserted only if the input opens with a doctype, `<html>` or `<head>`.

    With `is_xml`, it needs a `<head>`, because an XML parser does not create one.
    """

    def __init__(
        self,
        tag: str,
        charset: str = "",
        relax_csp: Callable[[str], str] = str,
        require_full_document: bool = False,
        is_xml: bool = False,
        rewrite_refresh: Callable[[str], str] = str,
    ) -> None:
        self._tag = tag
        self._meta_rewriters = {"content-security-policy": relax_csp, "refresh": rewrite_refresh}
        self._require_full_document = require_full_document
        self._is_xml = is_xml
        # Latin-1 passes any bytes through, and markup looks the same in it as in every web charset but UTF-16.
        self._codec = {"utf-16": "utf-16-le", "utf-16le": "utf-16-le", "utf-16be": "utf-16-be"}.get(charset, "latin-1")
        self._buffer = b""
        self._parse_next: Callable[[bytes, bool], bytes] | None = self._parse_byte_order_mark

    def feed(self, data: bytes, is_final: bool = False) -> bytes:
        """Consume `data`, and return the bytes that can be sent now."""
        data, self._buffer = self._buffer + data, b""
        return self._parse_next(data, is_final or len(data) > _MAX_BUFFER_BYTES) if self._parse_next else data

    def _decode_bytes(self, data: bytes) -> str:
        return codecs.getincrementaldecoder(self._codec)("surrogatepass").decode(data)

    def _encode_text(self, text: str) -> bytes:
        return text.encode(self._codec, "surrogatepass")

    def _parse_byte_order_mark(self, data: bytes, must_flush: bool) -> bytes:
        if len(data) < 3 and not must_flush:
            self._buffer = data
            return b""
        byte_order_mark = next(filter(data.startswith, _BYTE_ORDER_MARKS), b"")
        self._codec = _BYTE_ORDER_MARKS.get(byte_order_mark, self._codec)
        self._parse_next = self._parse_before_head
        return byte_order_mark + self._parse_next(data[len(byte_order_mark) :], must_flush)

    def _parse_before_head(self, data: bytes, must_flush: bool) -> bytes:
        text = self._decode_bytes(data)
        match = _BEFORE_HEAD.match(text)
        assert match
        is_incomplete = not match["head"] and _INCOMPLETE_TAG.match(text, match.end())
        if is_incomplete and not must_flush:
            self._buffer = data
            return b""
        if is_incomplete or not (
            match["head"] or (not self._is_xml and (match["whole"] or not self._require_full_document))
        ):
            self._parse_next = None
            return data
        # With no <head>, the tag opens one implicitly, as the document's next element would.
        before = self._encode_text(match[0])
        self._parse_next = self._parse_head
        return before + self._encode_text(self._tag) + self._parse_next(data[len(before) :], must_flush)

    def _parse_head(self, data: bytes, must_flush: bool) -> bytes:
        text = self._decode_bytes(data)
        parts, copied_until, end = [], 0, len(text)
        for match in _IN_HEAD.finditer(text):
            if match["end"]:
                self._parse_next = None
                break
            if not match["meta"]:
                end = end if must_flush else match.start()
            elif header := _HTTP_EQUIV.search(match[0]):
                rewrite = partial(_rewrite_content, self._meta_rewriters[header[1].lower()])
                parts += [text[copied_until : match.start()], _CONTENT.sub(rewrite, match[0], 1)]
                copied_until = match.end()
        rest = data[len(self._encode_text(text[:end])) :]
        ready = self._encode_text("".join([*parts, text[copied_until:end]]))
        if must_flush or not self._parse_next:
            return ready + rest
        self._buffer = rest
        return ready


def _rewrite_content(rewrite: Callable[[str], str], attribute: re.Match[str]) -> str:
    value = html.unescape(attribute[3])
    if (rewritten := rewrite(value)) == value:
        return attribute[0]
    # Bytes above ASCII are in the document's own charset, and pass through unless an entity made them.
    literal_characters = set(attribute[3])
    escaped = "".join(
        character if character.isascii() or character in literal_characters else f"&#{ord(character)};"
        for character in html.escape(rewritten)
    )
    return f'{attribute[1]}"{escaped}"'
