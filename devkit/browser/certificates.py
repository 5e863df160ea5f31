"""The TLS policy: certificate errors are ignored on loopback and on `dev.hosts`, where dev servers sign their own.

Playwright's `ignore_https_errors` covers every host. A browser-level CDP session is instead asked about each failed
handshake, of any tab, frame, redirect, subresource or WebSocket, and answers by that connection's own URL.
"""

from collections.abc import Callable
from urllib.parse import urlsplit

from playwright.async_api import Request

from devkit.auth.hosts import is_listed_host
from devkit.browser.options import is_loopback
from devkit.project import Project
from devkit.verdicts.observation import ABORTED


def is_dev_url(project: Project, url: str) -> bool:
    """Whether the host of `url` is loopback, or matches an entry of `dev.hosts`."""
    host = (urlsplit(url).hostname or "").removesuffix(".")
    return is_loopback(host) or is_listed_host(host, project.config.dev.hosts)


class CertificatePolicy:
    def __init__(self, get_project: Callable[[], Project]) -> None:
        self._get_project = get_project
        self._rejections: dict[str, str] = {}  # by host and port

    def should_ignore_error(self, url: str, error_type: str) -> bool:
        """Decides about one failed handshake. A rejection is logged."""
        project, parts = self._get_project(), urlsplit(url)
        if is_dev_url(project, url):
            self._rejections.pop(parts.netloc, None)
            return True
        cause = f"{error_type} (invalid certificate; if this is your dev server, add its name to dev.hosts)"
        self._rejections[parts.netloc] = cause
        project.append_log("devkit", f"{parts.hostname}: {cause}")
        return False

    def get_request_failure(self, request: Request) -> str | None:
        """`request.failure`, but with the cause for a rejected certificate, which Chromium reports as a plain abort."""
        if request.failure == ABORTED:
            return self._rejections.get(urlsplit(request.url).netloc, request.failure)
        return request.failure
