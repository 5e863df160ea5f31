"""A parsed step: one command with its arguments."""

from typing import Any

import msgspec

from devkit.automation.options import ALLOW, NTH, SESSION, TIMEOUT, USER, WITHIN, Option
from devkit.automation.targets import Target

DEFAULT_TIMEOUT_SECONDS = 10.0
# The page has settled since the previous step, so a missing target is far more often wrong than late.
TARGET_TIMEOUT_SECONDS = 2.0


class Step(msgspec.Struct, omit_defaults=True):
    verb: str  # the name of the command, never a synonym
    condition: str = ""
    target: Target | None = None
    destination: Target | None = None  # a second target
    values: list[str] = []
    seconds: float = 0  # a fixed time to wait
    options: dict[str, str] = {}  # the text of each option by flag, validated by the parser

    def has_option(self, option: Option[Any]) -> bool:
        return option.flag in self.options

    def get_option[T](self, option: Option[T]) -> T | None:
        return option.parse(self.options[option.flag]) if self.has_option(option) else None

    @property
    def value(self) -> str:
        return self.values[0] if self.values else ""

    @property
    def session(self) -> str | None:
        return self.get_option(SESSION)

    @property
    def user(self) -> str | None:
        return self.get_option(USER)

    @property
    def timeout(self) -> float | None:
        return self.get_option(TIMEOUT)

    @property
    def allowed_kinds(self) -> list[str]:
        return self.get_option(ALLOW) or []

    @property
    def within(self) -> Target | None:
        return self.get_option(WITHIN)

    @property
    def nth(self) -> int | None:
        return self.get_option(NTH)
