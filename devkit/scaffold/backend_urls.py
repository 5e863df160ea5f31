"""Keeps a frontend connected to a backend whose usual local URL is written in the frontend's config."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from devkit.core.text_file import read_text_or_empty
from devkit.frameworks import registry
from devkit.frameworks.descriptor import AppRole
from devkit.project import envfile
from devkit.project.config import to_variable_prefix
from devkit.project.config_sources import RawConfig
from devkit.scaffold.app import DetectedApp

_LOCAL_URL = r"https?://(?:localhost|127\.0\.0\.1):(?P<port>\d{4,5})(?P<path>[\w/.-]*)"
_SOURCE_REFERENCE = re.compile(rf"(?:env\.(?P<variable>\w+)\s*(?:\?\?|\|\|)\s*)?[\"'`]?{_LOCAL_URL}")
_BACKEND_PORTS = {3000, 3001, 4000, 5000, 5001, 8000, 8001, 8080}


class _UrlReference(NamedTuple):
    file: str
    variable: str | None  # that overrides the URL
    port: int
    path: str


def connect_backend(services: RawConfig, apps: dict[str, DetectedApp]) -> list[str]:
    """If `apps` has one backend, edit `services` so that each frontend reaches it. Returns notes for the user."""
    backends = [name for name, app in apps.items() if app.role in (AppRole.SERVER_RENDERED, AppRole.API)]
    if len(backends) != 1:
        return []
    backend, notes = backends[0], []
    for name, app in apps.items():
        references = _list_backend_references(app) if app.role is AppRole.FRONTEND else []
        if len({reference.port for reference in references}) != 1:
            continue
        for file, variable, port, path in references:
            if variable:
                services[name].setdefault("env", {})[variable] = f"${{services.{backend}.url}}{path}"
            elif "port" not in services[backend]:
                services[backend]["port"] = port
                notes.append(
                    f"{backend} keeps port {port}, which {file} names; to run two checkouts at once, "
                    f"read {to_variable_prefix(backend)}_URL there and remove `port` from devkit.toml"
                )
    return notes


def _list_backend_references(app: DetectedApp) -> list[_UrlReference]:
    server = app.framework.dev_server
    ports = _BACKEND_PORTS - {server.default_port if server else None}
    return [reference for reference in _find_local_urls(app) if reference.port in ports]


def _find_local_urls(app: DetectedApp) -> Iterator[_UrlReference]:
    for name in (".env", ".env.development"):
        for entry in envfile.read_entries(app.directory / name, strict=False):
            for match in re.finditer(_LOCAL_URL, entry.value):
                yield _UrlReference(name, entry.key if match.start() == 0 else None, int(match["port"]), match["path"])
    globs = ["package.json", *filter(None, (framework.config_glob for framework in registry.FRAMEWORKS))]
    for file in (file for glob in globs for file in sorted(app.directory.glob(glob))):
        source = re.sub(r"(?m)^\s*(#|//).*", "", read_text_or_empty(file))
        for match in _SOURCE_REFERENCE.finditer(source):
            yield _UrlReference(file.name, match["variable"], int(match["port"]), match["path"])
