"""Renders the files under templates/init."""

import re
import shlex
from functools import cache
from pathlib import Path

import jinja2
import tomlkit

from devkit.core import paths
from devkit.project.config import Config, LoginCommand


def render_template(name: str, /, **values: object) -> str:
    return _get_environment().get_template(f"{name}.j2").render(values)


def build_template_context(config: Config) -> dict[str, object]:
    """Return the variables that the repository's and the machine's instruction templates share."""
    login = config.dev.login
    return {
        "config": config,
        "front": config.get_front_service(),
        "login": "a command" if isinstance(login, LoginCommand) else login,
        "databases": [name for name, service in config.services.items() if service.kind],
    }


@cache
def _get_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(paths.get_bundled_directory("templates"), "init")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(shell=shlex.quote, toml=_format_toml, code=_format_inline_code)
    return environment


def _format_toml(value: object) -> str:
    if isinstance(value, dict):
        (table := tomlkit.inline_table()).update(value)
        return table.as_string()
    return str(tomlkit.item(value).as_string())


def _format_inline_code(text: str) -> str:
    """Return `text` as Markdown inline code on one line, even if it contains backticks."""
    text = " ".join(text.split())
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
