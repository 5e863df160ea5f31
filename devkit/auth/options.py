"""`[dev.login_options]`: the settings that an adapter could not infer."""

from typing import Any

import msgspec

from devkit.core.errors import UsageError, find_closest_match
from devkit.project import Project


class LoginOptions(msgspec.Struct, omit_defaults=True):
    service: str | None = None
    python: str | None = None
    app: str | None = None
    find_user: str | None = None
    accounts: dict[str, dict[str, Any]] = {}
    session: dict[str, Any] = {}
    sudo: str | None = None
    sudo_session: dict[str, Any] = {}


def read_login_options(project: Project) -> LoginOptions:
    table, fields = project.config.dev.login_options, LoginOptions.__struct_fields__
    try:
        if unknown_key := next((key for key in table if key not in fields), None):
            raise msgspec.ValidationError(
                f"unknown key {unknown_key!r}; the nearest is {find_closest_match(unknown_key, fields)!r}"
            )
        options = msgspec.convert(table, LoginOptions)
    except msgspec.ValidationError as error:
        raise UsageError(
            "bad-config", f"{project.config_source}, dev.login_options: {error}", f"correct {project.config_source}"
        ) from None
    project.validate_service_names(filter(None, [options.service]))
    return options
