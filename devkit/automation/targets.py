"""Parses the forms that name an element. page/locator.js resolves them."""

import re
from typing import Literal

import msgspec

from devkit.automation.tokenizer import build_step_error, quote_word

_ROLES = """
    alert alertdialog article banner button cell checkbox clickable columnheader combobox complementary contentinfo
    dialog figure form grid gridcell group heading iframe img link list listbox listitem log main menu menubar
    menuitem menuitemcheckbox menuitemradio meter navigation option progressbar radio radiogroup region row
    rowheader search searchbox slider spinbutton status switch tab table tablist tabpanel textbox toolbar tooltip
    tree treeitem
"""
_ROLE_SYNONYMS = {"image": "img", "input": "textbox", "textarea": "textbox", "select": "combobox", "a": "link"}
_KINDS = {"text": "text", "label": "name", "placeholder": "name", "name": "name", "alt": "name", "title": "name"}
_REF = re.compile(r"\[?(?:ref=)?@?e(\d{1,9})\]?|@(\d{1,9})")
_QUOTED = r"""(?P<q>["'])(?P<name>.*)(?P=q)"""
_ROLE_FORMS = [
    re.compile(form, re.S)
    for form in (
        rf"(?P<role>\w+)(?:\s+|[:=]){_QUOTED}",
        rf"role=(?P<role>\w+)(?:\[name=|,?\s*name=|\s+){_QUOTED}[is]?\]?",
        r"role=(?P<role>\w+)(?:(?:\[name=|,?\s*name=|\s+)(?P<name>[^\]]+)\]?)?",
        rf"""(?:page\.)?get_?[bB]y_?[rR]ole\(["'](?P<role>\w+)["'](?:,\s*\{{?\s*name\s*[:=]\s*{_QUOTED}[^"']*)?\)""",
        r"(?P<role>\w+)(?:=|:(?=\s*[A-Z]))(?P<name>.+)",
    )
]
_PREFIXED = re.compile(r"(text|label|placeholder|name|alt|title|testid|data-testid|id|css|xpath)=(.+)", re.S)
_GETTER = re.compile(rf"(?:page\.)?get_?[bB]y_?(?P<kind>\w+)\({_QUOTED}\)", re.S)


class Target(msgspec.Struct, frozen=True):
    """`any` is a bare word or phrase: a selector, a role, a name or some text, whichever the page has."""

    kind: Literal["ref", "role", "name", "text", "selector", "any"]
    value: str
    role: str = ""

    def __str__(self) -> str:
        if self.kind == "ref":
            return f"@e{self.value}"
        if self.kind == "role":
            return f'{self.role} "{self.value}"' if self.value else self.role
        return quote_word({"name": "label=", "text": "text="}.get(self.kind, "") + self.value)


def get_role(word: str) -> str | None:
    word = word.lower()
    return word if word in _ROLES.split() else _ROLE_SYNONYMS.get(word)


def takes_name(word: str) -> bool:
    """Whether the word after this one belongs to the same target."""
    return bool(get_role(word)) or word in _KINDS


def parse_target(words: list[str]) -> Target:
    text = " ".join(words).strip()
    if not text:
        raise build_step_error(
            "the target is empty", 'name a ref (@e4), a role and a name (button "Save") or a selector'
        )
    # A whole line of a snapshot, pasted: `button "Save" @e4`.
    if ref := _REF.fullmatch(text) or re.fullmatch(r"\w+\s.*?(?:@|\[ref=)e(\d{1,9})\]?:?", text, re.S):
        return Target("ref", str(int(ref[1] or ref[2])))
    if len(words) > 1:
        name = " ".join(words[1:])
        if role := get_role(words[0].removeprefix("role=")):
            return Target("role", name.removeprefix("name="), role)
        if words[0] in _KINDS:
            return _build_target(words[0], name)
    for form in _ROLE_FORMS:
        if (match := form.fullmatch(text)) and (role := get_role(match["role"])):
            return Target("role", (match["name"] or "").strip(), role)
    if match := _PREFIXED.fullmatch(text):
        quoted = re.fullmatch(_QUOTED, match[2], re.S)
        return _build_target(match[1], quoted["name"] if quoted else match[2])
    if match := _GETTER.fullmatch(text):
        return _build_target(re.sub(r"_|(?<=alt)_?text", "", match["kind"].lower()), match["name"])
    return Target("selector", f"xpath={text}") if text.startswith(("//", "(//")) else Target("any", text)


def _build_target(kind: str, value: str) -> Target:
    if kind in ("testid", "data-testid", "id"):
        literal = re.sub(r'["\\]', r"\\\g<0>", value)
        return Target("selector", f'[{"id" if kind == "id" else "data-testid"}="{literal}"]')
    if kind in ("css", "xpath"):
        return Target("selector", value if kind == "css" else f"xpath={value}")
    return Target("text" if kind == "text" else "name", value)
