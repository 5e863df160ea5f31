"""Keeps secrets out of logs, output and proofs. The runner imports this module: standard library only."""

import re
from functools import lru_cache
lazy import json
lazy from collections.abc import Container, Iterable, Iterator, Mapping
lazy from urllib.parse import quote, quote_plus, unquote

from devkit.core.masking.detection import (
    Span,
    find_all,
    find_shape_spans,
    find_unfinished_token,
    find_variable_secrets,
    is_secret_name,
    is_word,
)

__all__ = ["MASK", "MIN_SECRET_LENGTH", "Masker", "collect_secret_values", "is_secret_name", "replace_spans"]

MASK = "***"
MIN_SECRET_LENGTH = 8  # a shorter value is masked only where its context shows a credential
_MAX_PATTERN_LENGTH = 1_000  # a longer value is matched literally
_CONTEXT_LENGTH = 80
_SETTING_VALUE = re.compile(r"(?i).{0,2}|true|false|none|null|yes|off|\*+")
# A typed value is masked as a word of its own, unless it is one of these, which fill the pages and logs of any app.
_COMMON_PASSWORD = (
    r"(?i)pass(word)?|postgres(ql)?|mysql|redis|admin(istrator)?|root|user(name)?|guest|demo|test(ing)?|secret|example"
    r"|default|welcome|login|local(host)?|dev(elopment|eloper)?|django|rails|docker|manager|member|staff|owner|token"
)
# A short value of a variable is masked as a word of its own if it mixes letters with digits or symbols, like `abc123`.
_MIXED_PASSWORD = r"(?=.*[A-Za-z].*[A-Za-z])(?=.*[\d!@#$%^&*+?])\S{6,7}"
_CREDENTIAL_CONTEXT = (
    r"(?i)(?:pass(?:word|wd|phrase|code)?|pwd?|secret|token|key|salt|(?<![a-z])(?:pin|otp|cv[cv]))(?:_?\d|_confirm\w*)?"
    r"(?:[ \t\"'\\:=>(\[\]]|%3D|%22|%3A|&quot;|&#\w{2,3};|\x1b\[[\d;]*m| is ){1,12}\Z"
)
# These apply only to a value that is not itself a label, since `["secret", "password"]` is a list of field names.
_LABEL = r"(?:pass(?:word|wd|phrase|code)|_pass|pwd|secret|[_-]token|[_-]key)"
_SEPARATOR = (
    r"(?:[\"'], ?[\"']|b[\"']|</?\w{1,8}>|value[\"']?[:=]|(?<=\s)[a-z]{4,12} \""  # the last is a role in a snapshot
    r"|-+>|\.{2,}+|(?<!\*)\*\*(?!\*)|[\s\"'`“\u2018\\:=>|│→])"
)
_EXTENDED_CONTEXT = (
    rf"(?i){_LABEL}(?: (?:for|of)(?: [\w@.'\"+-]++){{1,3}}?(?::| is| was)| ?\([^()]{{1,40}}\)| was| set to)?"
    rf"{_SEPARATOR}{{1,12}}+\Z"
    r"|\w@[\w.-]++(?: / |:)\Z"  # after an email address
    r"|(?:log ?in|sign[ -]?in|credentials|auth)(?: with| as|:|=) ?\(?[\"']?[\w@.+-]++(?: ?/ ?|:|[\"'], ?[\"'])\Z"
    r"|\s(?:-u|--user) [\w@.+-]++:\Z|mysql.{0,80}\s-p\Z|redis-cli.{0,80}\s-a \Z|identified by [\"']\Z"
)
_EXTENDED_CONTEXT_LENGTH = 200  # a page's text includes the indentation of its HTML
_HTML_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}


def collect_secret_values(env: Mapping[str, str], declared: Container[str] = ()) -> set[str]:
    """The values in `env` to mask, and the secrets inside them, in each form that programs print them in."""
    return {secret for key, value in env.items() for secret in _list_secrets(key, value, key in declared)}


@lru_cache(maxsize=4096)
def _list_secrets(key: str, value: str, is_declared: bool) -> frozenset[str]:
    secrets = find_variable_secrets(key, value) if len(value) >= MIN_SECRET_LENGTH else set()
    secrets |= {unquote(secret) for secret in secrets if "%" in secret}
    secrets |= {secret.replace("\\n", "\n") for secret in secrets}
    if is_declared or is_secret_name(key):
        secrets.add(value)
    return frozenset(form for secret in secrets for form in _list_encodings(secret))


def _list_encodings(value: str) -> set[str]:
    if len(value) < MIN_SECRET_LENGTH or (value.isascii() and value.isalnum()):
        return {value}
    data = value.encode(errors="replace")
    escaped = {json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1], repr(value)[1:-1]}
    return {value, *escaped, quote(data), quote(data, safe=""), quote_plus(data)}


def replace_spans(text: str, spans: Iterable[Span]) -> str:
    """`text` with a mask in place of each of `spans`, which are sorted and disjoint."""
    parts, index = [], 0
    for start, end in spans:
        parts.append(text[index:start])
        index = end
    return MASK.join([*parts, text[index:]])


def _split_lines(values: Iterable[str]) -> list[str]:
    lines = {line.strip() for value in values for line in value.splitlines()}
    return sorted((line for line in lines if not _SETTING_VALUE.fullmatch(line)), key=lambda line: (-len(line), line))


class Masker:
    """Call it on text. Each line of a value is masked alone, because output is handled line by line.

    `values` come from variables and `typed_values` from password fields. A value that is short or an ordinary word is
    weak: it is masked only where the text around it shows that it is the credential.
    """

    def __init__(self, values: Iterable[str] = (), typed_values: Iterable[str] = ()) -> None:
        self.values = _split_lines(values)
        self._set_typed_values(typed_values)

    def _set_typed_values(self, typed_values: Iterable[str]) -> None:
        typed = _split_lines(typed_values)
        strong = {value for value in self.values if len(value) >= MIN_SECRET_LENGTH and not is_word(value)}
        uncommon = [value for value in typed if len(value) > 3 and not re.fullmatch(_COMMON_PASSWORD, value)]
        for value in uncommon:
            if not is_word(value) and len(value) >= (MIN_SECRET_LENGTH if value.isdigit() else 6):
                strong |= _list_encodings(value)
        weak = {*self.values, *typed} - strong
        uncommon += [value for value in self.values if re.fullmatch(_MIXED_PASSWORD, value)]
        # One assignment, since another thread may be masking.
        self._groups = (strong, weak, frozenset(typed), frozenset(uncommon))

    def get_typed_values(self) -> frozenset[str]:
        return self._groups[2]

    def __call__(self, text: str) -> str:
        return replace_spans(text, self.find_spans(text))

    def find_spans(self, text: str) -> list[Span]:
        """The sorted, disjoint spans of `text` that hold secrets."""
        strong, weak, typed, uncommon = self._groups
        spans = list(find_shape_spans(text))
        for value in strong:
            spans += _find_value(text, value)
        for value in weak:
            for start, end in _find_value(text, value):
                if _is_credential(text, start, end, value in typed, value in uncommon):
                    spans.append((start, end))
        merged: list[Span] = []
        for start, end in sorted(spans):
            if merged and start < merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged

    def find_partial_value(self, text: str) -> int:
        """The index at which `text` ends in the start of a known secret, or `len(text)`."""
        strong, weak, typed, uncommon = self._groups
        end = len(text)
        for value in (*strong, *weak):
            start = text.find(value[0], max(0, len(text) - len(value) + 1))
            while start != -1 and not value.startswith(text[start:]):
                start = text.find(value[0], start + 1)
            if start != -1 and (
                value in strong or _is_credential(text, start, len(text), value in typed, value in uncommon)
            ):
                end = min(end, start)
        return end

    def find_safe_end(self, text: str) -> int:
        """How much of an unfinished line can be shown without giving away the start of a secret."""
        return min(self.find_partial_value(text), find_unfinished_token(text))


def _is_credential(text: str, start: int, end: int, is_typed: bool, is_uncommon: bool) -> bool:
    """Whether the weak value at `text[start:end]` is used as a credential there, and not as a word."""
    before, after = text[max(0, start - _CONTEXT_LENGTH) : start], text[end : end + 2]
    if re.match(r"[\w@]|[./-]\w", after):
        return False
    if is_typed and before.endswith(("=", "%3D", "%3d")) and not before.lower().endswith(text[start:end].lower() + "="):
        return True
    if is_uncommon:
        return bool(re.search(r"(?:(?<![\w/-])|%[0-9A-F]{2}|\\[nt]|\[[\d;]*m)\Z", before[-16:]))
    if re.match(r"[(\[]|['\"]:", after):
        return False  # a call, an index or a key
    if re.match(r"[,)]", after) and re.search(rf"\b{re.escape(text[start:end])} ?[=:] ?\Z", before):
        return False  # source code that passes a variable on: `login(password=password)`
    return bool(re.search(_CREDENTIAL_CONTEXT, before)) or _has_extended_context(text, start, end)


def _has_extended_context(text: str, start: int, end: int) -> bool:
    """Whether `text[start:end]` follows a label in a table or a sentence, a user name, or a client's password flag."""
    before = text[max(0, start - _EXTENDED_CONTEXT_LENGTH) : start]
    starts_element = "\t\n" in before[len(before.rstrip()) :]  # `redact.js` ends each block element with a tab
    if (is_secret_name(text[start:end]) and not starts_element) or re.match(r" =|:", text[end : end + 2]):
        return False
    return bool(re.search(_EXTENDED_CONTEXT, re.sub(r"\s+", " ", before)))


def _find_value(text: str, value: str) -> Iterator[Span]:
    if (value.isascii() and value.isalnum()) or len(value) > _MAX_PATTERN_LENGTH:
        return ((index, index + len(value)) for index in find_all(text, value))
    matches = _compile_value(value).finditer(text) if _get_anchor(value) in text else ()
    return (match.span() for match in matches)


@lru_cache(maxsize=4096)
def _get_anchor(value: str) -> str:
    """The longest part of `value` that no encoding changes."""
    return max(re.findall(r"[A-Za-z0-9]+", value), key=len, default="")


@lru_cache(maxsize=512)
def _compile_value(value: str) -> re.Pattern[str]:
    """Matches each character in any encoding, since every server and browser encodes a different set of them."""
    parts = []
    for run in re.findall(r"\\+|(?s:.)", value):
        if run[0] == "\\":  # one repeat for the whole run, so that escaped and plain ones cannot backtrack
            parts.append(rf"(?:\\u005[cC]|\\|%(?:25)?5[cC]|&#92;){{{len(run)},{2 * len(run)}}}")
        else:
            parts.append(run if run.isascii() and run.isalnum() else _build_character_pattern(run))
    return re.compile("".join(parts))


def _build_character_pattern(character: str) -> str:
    percent = "".join(f"%{byte:02X}" for byte in character.encode(errors="replace"))
    code = ord(character)
    forms = [percent.replace("%", "%25"), percent, percent.replace("%", "\\x"), f"\\u{code:04x}", f"&#x{code:x};"]
    forms += [f"&#{code};", f"&#0{code};", _HTML_ENTITIES.get(character, character), json.dumps(character)[1:-1]]
    forms += [f"\\{character}", character, *(["+", "%2B"] if character == " " else [])]
    return f"(?i:{'|'.join(map(re.escape, sorted(dict.fromkeys(forms), key=len, reverse=True)))})"
