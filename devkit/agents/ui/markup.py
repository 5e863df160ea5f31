"""Renders a model's Markdown as HTML that runs no script and loads no resource."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from markupsafe import Markup
lazy from markdown_it import MarkdownIt
lazy from markdown_it.token import Token

_EXTERNAL_URL = re.compile(r"(https?://|mailto:)", re.I)
# A link's text can mislead, so its title is always its URL.
_LINK = Markup('<a href="{0}" title="{0}" target="_blank" rel="noopener noreferrer">')


def render_markdown(text: str) -> Markup:
    return Markup(_get_parser().render(text))


@cache
def _get_parser() -> MarkdownIt:

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            """Accept only absolute URLs. A relative one would point at the builder itself."""
            return bool(_EXTERNAL_URL.match(url))

    parser = Parser("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    for rule, function in {
        "link_open": _render_link,
        "image": _render_image,
        "th_open": _render_table_cell,
        "td_open": _render_table_cell,
    }.items():
        parser.add_render_rule(rule, function)
    return parser


def _render_link(renderer: object, tokens: Sequence[Token], index: int, *_: Any) -> str:
    url = str(tokens[index].attrGet("href") or "")
    return str(_LINK.format(url)) if _EXTERNAL_URL.match(url) else "<a>"


def _render_image(renderer: object, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """Render a placeholder, because loading the URL would send its host whatever the model put in it."""
    template = Markup('<span class="unloaded" title="{}">image not loaded: {}</span>')
    return str(template.format(tokens[index].attrGet("src"), tokens[index].content or tokens[index].attrGet("src")))


def _render_table_cell(renderer: object, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """Align with a class. The library uses a style attribute, which the page's CSP forbids."""
    alignment = str(tokens[index].attrGet("style") or "left").removeprefix("text-align:")
    return f'<{tokens[index].tag} class="{alignment}">'
