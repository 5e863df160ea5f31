"""Recognises secrets by name and by shape. The runner imports this module: standard library only.

Every scan is linear: it finds a literal, then matches a pattern whose failure costs a bounded number of steps.
"""

import re
lazy from collections.abc import Iterable, Iterator

type Span = tuple[int, int]

_SECRET_NAME = re.compile(
    r"(SECRET|TOKEN|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|(API|SECRET|PRIVATE|ACCESS|AUTH|MASTER)KEY)S?\d*(_|$)"
    r"|(^|_)(PASS|KEY|SALT)S?\d*(_|$)|._PWD?$",
    re.I,
)
_METADATA_NAME = re.compile(
    r"_(FILE|PATH|DIR|URL|URI|HOST|NAME|HEADER|TTL|TYPE|ALGORITHM|LENGTH|ENABLED)$|^GIT_CONFIG_KEY_"
    r"|_(PREFIX|SUFFIX|NAMESPACE|ISSUER|AUDIENCE|REGION|ENDPOINT|HASHER|ALGO?|SIZE|LIMIT|ROUNDS|TIMEOUT)$"
    r"|_(EXPIRY|EXPIRES(_IN)?|EXPIRATION|LIFETIME|SECONDS|MINUTES|HOURS|DAYS)$|(^|_)MAX_(\w{1,20}_)?TOKENS$"
    r"|(^|_)(PUBLIC_?KEY|PUBLISHABLE_KEY|SITE_?KEY)$",
    re.I,
)
_IDENTIFIER_NAME = r"(?i)(^|_)(ID|SID|SHA\d*|COMMIT|REVISION|VERSION|RELEASE|DIGEST|CHECKSUM|FINGERPRINT|CERT)S?$"
_PUBLIC_VALUE = r"(pk|price|prod|plan|acct|cus|org|proj|prj|asst|team|sha\d+)[_-]"

# A password may hold `@` or `/`, but `host:5173/@vite` holds none.
_URL_PASSWORD = r"://[^\s/:\[]{0,256}:([^\s/\"<>]{1,512}|(?!\d*/|[${])[^\s\"<>@]{1,512})(?=@)"
# The connection strings of Go's MySQL driver and of Oracle have no `://`.
_DSN_PASSWORD = r"(?:[\w.-]{1,64}:(?=\S{1,512}@(?:tcp|unix)?[(/])|jdbc:oracle:\w{1,8}:\w{1,64}/)(?!//)(\S{1,512})@"
_URL_USER = r"://([\w.~%+=-]{8,512})(?=@|:[^\s/@]{0,64}@)"
_CREDENTIAL_VALUE = r"([^\s&;\"'`<>\\$%{(*\[][^\s&;\"'`<>\\]*|%[0-9A-Fa-f]{2}[^\s&;\"'`<>\\]*)"

# A literal that each token starts with, and the pattern of the rest.
_TOKEN_PATTERNS = {
    "devkit_page_": r"[\w-]{43}",
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "npm_", "hf_", "gsk_"), r"[A-Za-z0-9]{30,}"),
    **dict.fromkeys(("github_pat_", "glpat-", "sb_secret_", "GOCSPX-", "pypi-AgE", "dckr_pat_"), r"[\w-]{20,}"),
    **dict.fromkeys(("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"), r"[A-Za-z0-9+/]{16,}=*"),
    **dict.fromkeys(("shpat_", "shpss_", "dop_v1_", "sbp_"), r"[0-9a-f]{32,}"),
    **dict.fromkeys(("AKIA", "ASIA"), r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    "AIza": r"[\w-]{35}",
    "xox": r"[abeprs]-[0-9][A-Za-z0-9-]{10,}",
    "xapp-": r"[0-9]-[A-Za-z0-9-]{10,}",
    "sk-": r"(?=[\w-]{0,60}?[A-Za-z0-9]{16})[\w-]{20,}",
    "SG.": r"[\w-]{22}\.[\w-]{43}",
    "eyJ": r"[\w-]{8,1000}+\.ey[\w-]{8,}+(?:\.[\w-]*)?",
}
# These also occur at the end of words and inside Base64, so they count only at the start of a token.
_AMBIGUOUS_PREFIXES = ("sk-", "hf_", "eyJ", "AKIA", "ASIA", "AIza")
_TOKEN_START = r"(?<![\w+-])|(?<=[\d\[]m)|(?<=%[0-9A-F]{2})|(?<=\\[nt])"

# A lower-case literal, and a pattern that starts with it. Group 1 is the secret.
_CONTEXT_PATTERNS = {
    "hooks.slack.com/": r"hooks\.slack\.com/(?:services|workflows|triggers)/(?:\w{1,20}/){2,3}(\w{16,})",
    "/api/webhooks/": r"/api/webhooks/\d{15,22}/([\w-]{40,})",
    "bearer ": r"bearer ((?=[\w.~+/-]{0,40}\d)[\w.~+/-]{20,}=*)",
    "basic ": r"(?:(?<=authorization: )|(?<=authorization.: .))basic ([a-z0-9+/]{8,}=*)",
    **{
        f"{name}=": rf"(?:(?<=[?&;]){name}|(?<=; ){name}(?=\S{{1,200}};))={_CREDENTIAL_VALUE}"
        for name in ("password", "pwd", "api_key", "apikey", "api-key", "client_secret", "access_token", "accountkey")
    },
}


class _LiteralFilter:
    """Selects the `literals` that a text contains, with far fewer scans of it than one for each literal.

    Literals that contain the same character of `anchors` are ruled out together, by one scan for that character.
    """

    def __init__(self, literals: Iterable[str], anchors: str, lookahead: str = "") -> None:
        groups: dict[str, list[str]] = {}
        for literal in literals:
            # A lookbehind needs a fixed width, so an anchor must have two characters before it.
            anchor = next((anchor for anchor in anchors if anchor in literal[2:]), "")
            groups.setdefault(anchor, []).append(literal)
        self._ungrouped = groups.pop("", [])
        self._groups = []
        for anchor, group in groups.items():
            endings = {literal[: literal.index(anchor, 2) + 1][-3:] for literal in group}
            pattern = f"{re.escape(anchor)}(?<={'|'.join(map(re.escape, sorted(endings)))}){lookahead}"
            self._groups.append((anchor, re.compile(pattern), group))

    def select_literals(self, text: str) -> list[str]:
        candidates = self._ungrouped
        for anchor, pattern, group in self._groups:
            if anchor in text and pattern.search(text):  # a search for one character is many times faster
                candidates = candidates + group
        return [literal for literal in candidates if literal in text]


# In every token, at least 8 more characters follow the anchor.
_TOKEN_FILTER = _LiteralFilter(_TOKEN_PATTERNS, "_-JI", lookahead=r"(?=[\w+/-]{8})")
_CONTEXT_FILTER = _LiteralFilter(_CONTEXT_PATTERNS, "=")

# For each letter, the letters that commonly follow it in English.
_COMMON_PAIRS = frozenset(
    group[0] + letter
    for group in re.findall(
        r"\S+",
        "a:bcdfgiklmnprstuvwxy b:aeilorstuy c:acehiklorstuy d:abdeilmorsuy e:abcdefghilmnopqrstvwxy f:aefilorstuy "
        "g:aeghilnorsu h:aeimortuy i:abcdefglmnoprstvxz j:aeou k:aeis l:acdeilopstuvy m:abeimopsuy "
        "n:acdefghiklnopstuvy o:abcdefgiklmnoprstuvwxz p:aehiloprstuy q:lu r:acdefgiklmnoprstuvwy "
        "s:acefhiklmnopqstuwy t:acdeghilorstuy u:abcdefgilmnoprst v:aeio w:aehinors x:aceipt y:eimnopst z:aei",
    )
    for letter in group[2:]
)
_MAX_WORD_LENGTH = 13


def is_secret_name(key: str) -> bool:
    key = _to_snake_case(key)
    return bool(_SECRET_NAME.search(key)) and not _METADATA_NAME.search(key)


def _to_snake_case(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", key)


def is_word(value: str) -> bool:
    """Whether `value` is spelled like one natural word, such as `postgres`, and so may occur in ordinary text."""
    is_one_word = len(value) <= _MAX_WORD_LENGTH and re.fullmatch(r"[A-Z]?[a-z]+|[A-Z]+", value)
    return bool(is_one_word) and _has_common_spelling(value)


def _has_common_spelling(value: str) -> bool:
    value = value.lower()
    return sum(value[index : index + 2] not in _COMMON_PAIRS for index in range(len(value) - 1)) <= len(value) // 7


def is_random(value: str) -> bool:
    """Whether `value` looks generated: it is long, and most of its letters and digits spell no words or numbers."""
    if len(value) < 16 or not re.search(r"[A-Za-z]", value):
        return False
    if re.fullmatch(r"[0-9a-fA-F]{20,}", value):
        return True
    random_length = total_length = 0
    for part in re.findall(r"[A-Za-z0-9]+", value):
        total_length += len(part)
        if not part.isdigit():
            words = re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{4,}(?![a-z])", part)
            random_length += len(part) - sum(len(word) for word in words if _has_common_spelling(word))
    return random_length >= 12 and random_length > total_length * 0.55 and bool(re.search(r"[A-Za-z0-9]{7}", value))


def find_all(text: str, literal: str) -> Iterator[int]:
    """The index of each occurrence of `literal` in `text`, without overlaps."""
    index = text.find(literal)
    while index != -1:
        yield index
        index = text.find(literal, index + len(literal))


def find_shape_spans(text: str) -> Iterator[Span]:
    """The spans of `text` that are secrets whatever the project's variables hold. None includes a line break."""
    for prefix in _TOKEN_FILTER.select_literals(text):
        start = f"(?:{_TOKEN_START})" if prefix in _AMBIGUOUS_PREFIXES else ""
        for match in _match_at_literal(text, text, prefix, f"(?a){start}{re.escape(prefix)}{_TOKEN_PATTERNS[prefix]}"):
            # A developer follows sign-in and reset links from the log.
            if not (prefix == "eyJ" and text.endswith(("?token=", "&token="), 0, match.start())):
                yield match.span()
    lowered = text.lower() if text.isascii() else text.encode("ascii", "replace").decode().lower()  # same indexes
    for literal in _CONTEXT_FILTER.select_literals(lowered):
        matches = _match_at_literal(text, lowered, literal, f"(?i){_CONTEXT_PATTERNS[literal]}")
        yield from (match.span(1) for match in matches)
    if "@" in text and "://" in text:
        yield from (match.span(1) for match in re.finditer(_URL_PASSWORD, text))
        yield from (match.span(1) for match in re.finditer(_URL_USER, text) if is_random(match[1]))
    if "V" in text and "PRIVATE KEY" in text:
        yield from _find_private_key_spans(text)


def _match_at_literal(text: str, searched: str, literal: str, pattern: str) -> Iterator[re.Match[str]]:
    """Matches `pattern` in `text` at each index where `searched` has `literal`, skipping past each match."""
    compiled, end = re.compile(pattern), 0
    for index in find_all(searched, literal):
        if index >= end and (match := compiled.match(text, index)):
            end = match.end()
            yield match


def _find_private_key_spans(text: str) -> Iterator[Span]:
    """Each Base64 line of a PEM block. A line may have a prefix, or end in an escaped line break."""
    for block in re.finditer(
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----((?s:.)*?)(-----(?=END|BEGIN)|\Z)", text
    ):
        runs = list(re.compile(r"(?:\\[rn])*+([A-Za-z0-9+/=]*)").finditer(text, *block.span(1)))
        runs = [run for run in runs if run[1]]
        lines = [index for index, run in enumerate(runs) if len(run[1]) >= 40]
        yield from (runs[index].span(1) for index in lines)
        if lines and block[2]:  # the last line is shorter
            tail = [run for run in runs[lines[-1] + 1 :] if len(run[1]) % 4 == 0 and not run[1].isdigit()]
            yield from (run.span(1) for run in tail[-1:])


def find_unfinished_token(text: str) -> int:
    """The index at which the end of `text` may be the start of a secret's shape, or `len(text)`."""
    if text[-1:].isspace():
        return len(text)
    word = re.split(r"[^\w.+/=-]", text[-2000:])[-1]
    start = len(text) - len(word)
    indexes = [start + word.index(prefix) for prefix in _TOKEN_PATTERNS if prefix in word]
    url = text.rfind("://", -800)
    if url != -1 and not re.search(r"[\s/@]", text[url + 3 :]):
        indexes.append(url)
    return min(indexes, default=len(text))


def find_variable_secrets(name: str, value: str) -> set[str]:
    """The secrets that the variable `name` holds in `value`, judged by shape: all of `value`, or parts of it."""
    secrets = {value[start:end] for start, end in find_shape_spans(value)}
    for match in re.finditer(r"(?<![\w.-])([\w.-]{1,64})[\"']?(?: ?=|(?<=[\"']):) ?", value):
        if is_secret_name(match[1]) or match[1].lower() in ("pwd", "sig", "signature", "auth"):
            field = re.compile(r"\"([^\"]{1,4000})\"|'([^']{1,4000})'|\{([^}]{1,512})\}|([^\s&;,\"']{1,4000})")
            if found := field.match(value, match.end()):
                secrets.add(found[found.lastindex or 0])
    secrets.update(user for user in re.findall(rf"https?{_URL_USER}(?!:[^@])", value) if not is_word(user))
    if dsn := re.match(_DSN_PASSWORD, value):
        secrets.add(dsn[1])
    name = _to_snake_case(name)
    if re.search(r"(?i)(^|_)AUTH$", name) and (pair := re.fullmatch(r"[\w.@-]{1,64}:(?!//|\d+$)(\S+)", value)):
        secrets.add(pair[1])
    if re.search(r"(?i)HOOK(_UR[LI])?$", name) and "://" in value:
        segments = re.split(r"[/?=&]", value.partition("://")[2])[1:]
        secrets.update(part for part in segments if len(part) >= 16 and re.search(r"[\dA-Z]", part))
    is_public = re.search(_IDENTIFIER_NAME, name) or re.search(r"(?i)PUBLIC_?KEY|PUBLISHABLE|SITE_?KEY", name)
    if not is_public and not re.match(r"ssh-|ecdsa-|-----BEGIN", value):
        secrets.update(filter(_is_generated_secret, _split_tokens(value)))
    return secrets


def _split_tokens(value: str) -> list[str]:
    """The parts of `value` that could each be one secret. Host names and file paths are not among them."""
    if "://" in value:
        return re.findall(r"[\w%+~-]+", re.sub(r"://(?:[^\s/@]{0,1024}@)?[^\s/?;,]*", " ", value))
    if re.fullmatch(r"[A-Za-z0-9+/]+=*", value) and len(value) % 4 == 0 and re.search(r"[A-Z]", value):
        return [value]  # Base64, which may start with a slash
    if re.match(r"[.~]{0,2}/|[A-Z]:\\", value) or re.search(r"\.[a-z]{2,5}(:\d+)?$|@sha256:", value):
        return []
    if not re.search(r"[\s,\"]|^[\w.-]{1,64}[=:]\w", value):
        return [value]
    return [token for token in re.findall(r"[\w+/~-]+=*(?![\w+/])|[\w+/~-]+", value) if not token.startswith("/")]


def _is_generated_secret(token: str) -> bool:
    is_commit_or_uuid = re.fullmatch(r"[0-9a-f]{40}|(?i:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})", token)
    return not is_commit_or_uuid and not re.match(_PUBLIC_VALUE, token) and is_random(token)
