"""Masks the project's secrets and typed passwords in a step's output, also in their URL, JSON or HTML encoding."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from devkit.automation.options import SECRET
from devkit.automation.step import Step
from devkit.core.masking.masker import MASK, MIN_SECRET_LENGTH, Masker

_SECRET_FIELD_NAME = re.compile(
    r"pass(word|wd|phrase|code)|\bpwd?\b|\bpass\b|secret|token|api.?key|\b(pin|otp|cv[cv])\b", re.I
)
# devkit fills these fields with fixed words or paths, which a password such as "text" must not mask.
_UNMASKED_FIELDS = frozenset(
    {"kind", "code", "status", "session", "path", "image", "files", "report", "markdown", "log", "commit"}
)


def is_secret_field_name(name: str) -> bool:
    return bool(_SECRET_FIELD_NAME.search(name))


def is_secret_input(step: Step) -> bool:
    """Whether the options or the target of `step`, which enters text, mark that text as a secret."""
    return step.has_option(SECRET) or is_secret_field_name(str(step.target or ""))


class StepMasker:
    """`mask`, extended by the passwords in `typed_values`."""

    def __init__(self, mask: Masker, typed_values: Iterable[str] = ()) -> None:
        self._masker = Masker(mask.values, {*mask.get_typed_values(), *typed_values})

    def __call__(self, text: str) -> str:
        text = self._masker(text)
        # The page scripts truncate long names, and do not know the secrets.
        return "…".join(map(self._mask_truncated_secret, text.split("…"))) if "…" in text else text

    def _mask_truncated_secret(self, text: str) -> str:
        end = self._masker.find_partial_value(text)
        return text[:end] + MASK if len(text) - end >= MIN_SECRET_LENGTH else text

    def mask_struct[T](self, value: T) -> T:
        """A copy of the struct `value` with all its text masked."""
        return msgspec.convert(self._mask_recursively(msgspec.to_builtins(value)), type(value))

    def _mask_recursively(self, value: Any, is_page_data: bool = False) -> Any:
        if isinstance(value, dict) and is_page_data:
            return {self(key): self._mask_recursively(item, True) for key, item in value.items()}
        if isinstance(value, dict):
            return {
                key: item if key in _UNMASKED_FIELDS else self._mask_recursively(item, key == "value")
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self._mask_recursively(item, is_page_data) for item in value]
        return self(value) if isinstance(value, str) else value
