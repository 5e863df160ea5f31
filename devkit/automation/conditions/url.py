import re
from fnmatch import fnmatchcase
from urllib.parse import parse_qsl, unquote, urlsplit

from devkit.automation.condition import Condition
lazy from devkit.automation.step_context import StepContext


def url_matches(url: str, expected: str) -> bool:
    """A path must match whole, so `/orders` is not `/login?next=/orders`. A query or fragment counts if given."""
    if not re.match(r"/|https?://|\*", expected):
        return expected in unquote(url) or expected in url
    actual_parts, expected_parts = urlsplit(url), urlsplit(expected)
    if "*" in expected:
        subject = url.removeprefix(f"{actual_parts.scheme}://{actual_parts.netloc}") if expected[0] == "/" else url
        pattern = re.sub(r"[?\[]", r"[\g<0>]", unquote(expected))
        return any(fnmatchcase(unquote(form), pattern) for form in (subject, re.split(r"[?#]", subject)[0]))
    return (
        expected_parts.netloc in ("", actual_parts.netloc)
        and unquote(expected_parts.path).rstrip("/") == unquote(actual_parts.path).rstrip("/")
        and set(parse_qsl(expected_parts.query, True)) <= set(parse_qsl(actual_parts.query, True))
        and unquote(expected_parts.fragment) in ("", unquote(actual_parts.fragment))
    )


def _normalize_words(words: list[str]) -> list[str]:
    return [f"*{words[1]}*"] if len(words) == 2 and words[0] == "contains" else words


async def _check_url(context: StepContext, is_last_attempt: bool) -> str | None:
    return None if url_matches(context.page.url, context.step.value) else f"the URL is {context.page.url}"


URL = Condition(name="url", usage="PATH", normalize_words=_normalize_words, check=_check_url)
