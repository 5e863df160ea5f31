"""The server that a page came from: which URLs may be fetched, and where its files are."""

import os
import re
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote, urlsplit

from devkit.core import http_client
from devkit.project import Project
from devkit.services import ports

BUNDLER_PREFIX = re.compile(r"^(?:turbopack:/*\[project\]/|webpack(?:-internal)?://[^/]*/(?:\([^/]*\)/)?)(?:\./)?")
_LOOPBACK_ORIGIN = re.compile(r"https?://(?:(?:[\w.-]+\.)?localhost|127\.0\.0\.1|\[::1\]):(\d{1,5})")
_MAX_BODY_BYTES = 64_000_000
_TIMEOUT_SECONDS = 15


class PageServer:
    def __init__(self, project: Project, origin: str) -> None:
        self._project = project
        self.origin = origin
        self._port = int(match[1]) if (match := _LOOPBACK_ORIGIN.fullmatch(origin)) else None

    @cached_property
    def _lease(self) -> ports.Lease | None:
        return ports.read_lease(self._project.state_directory)

    @cached_property
    def working_directory(self) -> Path:
        """The directory of the service on the page's port, or else of the front service."""
        project, slots = self._project, self._lease.slots if self._lease else {}
        name = next((name for name in project.config.services if slots.get(name) == self._port), project.front_service)
        return project.root / project.config.services[name].cwd if name else project.root

    def fetch_body(self, url: str) -> bytes:
        """Return the body of `url`, or b"". A stack can name any URL, so only the page's and leased ports are used."""
        parts = urlsplit(url)
        allowed_ports = {self._port, *(self._lease.ports if self._lease else ())}
        if parts.scheme not in ("http", "https") or parts.port is None or parts.port not in allowed_ports:
            return b""
        host = parts.hostname if parts.hostname in ("127.0.0.1", "::1") else "localhost"
        response = http_client.send_request(
            http_client.Origin(parts.scheme, host, parts.port),
            parts._replace(scheme="", netloc="", fragment="").geturl() or "/",
            headers={"Host": parts.netloc, "Accept": "*/*"},
            timeout=_TIMEOUT_SECONDS,
            max_body_bytes=_MAX_BODY_BYTES,
        )
        return response.body if response.status == 200 else b""

    def resolve_source_path(self, location: str) -> str:
        """Return `location`, a script or source URL, relative to the checkout's root if that file exists."""
        if self.origin and location.startswith(f"{self.origin}/"):
            path = unquote(re.split(r"[?#]", location.removeprefix(self.origin))[0]).removeprefix("/@fs")
        elif location.startswith("file://") or BUNDLER_PREFIX.match(location):
            path = unquote(BUNDLER_PREFIX.sub("", location).removeprefix("file://"))
        else:
            return location
        root = self._project.root
        for file in (self.working_directory / path.lstrip("/"), root / path):
            if file.is_relative_to(root) and os.path.isfile(file):
                return str(file.relative_to(root))
        return path
