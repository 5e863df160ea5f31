"""Maintains devkit's marked section in a user's Markdown file."""

import re

from devkit.scaffold.change_plan import UnsupportedFileError, UserEditError, append_paragraph, compute_fingerprint

_FENCE = re.compile(r"^ {0,3}(`{3,}|~{3,})[^`\n]*\n.*?^ {0,3}\1", re.M | re.S)


def merge_section(text: str | None, body: str, name: str = "devkit") -> str:
    """Return `text` with `body` as its section. The opening marker holds a fingerprint, so a user's edit is kept."""
    begin, end = f"<!-- {name}:begin", f"<!-- {name}:end -->"
    section = f"{begin} v1 {compute_fingerprint(body)} -->\n\n{body.strip()}\n\n{end}"
    # A marker shown in a code block is an example.
    without_fences = _FENCE.sub(lambda block: "x" * len(block[0]), text or "")
    begins = list(re.finditer(rf"^[ \t]*{re.escape(begin)}\b(?: v1 (\w+))?[^\n]*?-->", without_fences, re.M))
    ends = list(re.finditer(rf"^[ \t]*{re.escape(end)}", without_fences, re.M))
    if not text or not (begins or ends):
        return append_paragraph(text, section + "\n")
    if len(begins) != 1 or len(ends) != 1 or begins[0].end() > ends[0].start():
        raise UnsupportedFileError(f"it needs one `{begin} -->` line and, after it, one `{end}` line")
    current_body = text[begins[0].end() : ends[0].start()]
    if compute_fingerprint(current_body) == compute_fingerprint(body):
        return text
    if current_body.strip() and compute_fingerprint(current_body) != begins[0][1]:
        raise UserEditError("devkit's section was edited; move your words out and empty it to have it written again")
    return text[: begins[0].start()] + section + text[ends[0].end() :]
