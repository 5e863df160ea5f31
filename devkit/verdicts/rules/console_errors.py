"""A logged error is a warning, or an `exception` if it is a crash that the app caught."""

import re
from collections.abc import Iterator

from devkit.verdicts.observation import PageObservation
from devkit.verdicts.rule import RuleMatch, report_problem, report_warning
from devkit.verdicts.stack_traces import remove_library_frames
from devkit.verdicts.verdict import FindingKind

# How React, React Router, Angular and Nuxt log an error that they caught before the browser could.
_CAUGHT_BY_FRAMEWORK = re.compile(
    r"The above error occurred in|React Router caught the following error|^Maximum update depth exceeded"
    r"|^ERROR \w*Error\b|^\[nuxt\] error caught"
)
# Errors that the JavaScript engine throws only for a bug in the code.
_PROGRAMMING_ERROR = re.compile(
    r"\b(Type|Reference)Error: (Cannot (read|set|access|destructure)"
    r"|.* is not (a function|a constructor|defined|iterable))"
)
_ERROR_MESSAGE = re.compile(r"Error: (.+)")


def check_console_errors(observation: PageObservation) -> Iterator[RuleMatch]:
    page = observation.page
    has_render_failure = bool(page.error_message or page.has_empty_root or page.is_stuck or page.is_blank)

    def is_crash(text: str) -> bool:
        return bool(_CAUGHT_BY_FRAMEWORK.search(text) or (has_render_failure and _PROGRAMMING_ERROR.search(text)))

    # Frameworks often report one error twice.
    reported_messages = {text.partition("\n")[0].partition(": ")[2] for text in observation.exceptions} - {""}
    for text in sorted(observation.console_errors, key=is_crash, reverse=True):
        if any(message in text for message in reported_messages):
            continue
        if is_crash(text):
            reported_messages.update(_ERROR_MESSAGE.findall(text)[:1])
            yield report_problem(FindingKind.EXCEPTION, f"Caught by the app: {remove_library_frames(text)}")
        else:
            yield report_warning(FindingKind.CONSOLE, remove_library_frames(text))
