"""The pages of one test, and the report that they add to its failure."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from msgspec.structs import replace
from playwright.sync_api import APIRequestContext, APIResponse, Browser, Error, Page

from devkit.automation.operations import SIGN_IN
from devkit.automation.step_messages import PERMISSIONS, SignIn
from devkit.browser.certificates import CertificatePolicy, is_dev_url
from devkit.browser.options import Site, Viewport, parse_scheme, parse_viewport, slugify
from devkit.browser.redaction import redact_sync_page
from devkit.core import storage
from devkit.core.log import reader
from devkit.ipc import client
from devkit.project import Project
from devkit.pytest_plugin.recorder import ContextRecorder
from devkit.pytest_plugin.timeouts import limit_call_time
from devkit.verdicts.evaluation import MAX_FINDINGS, build_verdict

_TWO_FRAMES = "new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(() => resolve(true))))"
_FRAME_TIMEOUT_MS = 2000
_SCREENSHOT_TIMEOUT_MS = 5000


class TestPages:
    __test__ = False

    def __init__(
        self,
        browser: Browser,
        certificates: CertificatePolicy,
        project: Project,
        site: Site,
        test_name: str,
        allow_errors: bool,
    ) -> None:
        self._browser = browser
        self._certificates = certificates
        self._project = project
        self._site = site
        self._test_name = test_name
        self._allow_errors = allow_errors
        self._recorders: list[ContextRecorder] = []
        self._log_cursor = reader.get_end_cursor(project.log_path)

    def open_page(self, user: str | None = None, viewport: str | None = None, scheme: str = "light") -> Page:
        parsed_viewport = replace(parse_viewport(viewport) if viewport else Viewport(), scheme=parse_scheme(scheme))
        options, url = parsed_viewport.build_context_options(), self._site.url
        if user:
            login = client.call_operation(self._project, SIGN_IN, SignIn(user, url))
            options["storage_state"] = json.loads(login.storage_state)
        with limit_call_time():
            context = self._browser.new_context(base_url=url, permissions=PERMISSIONS, **options)
            self._recorders.append(ContextRecorder(context, self._project, self._site, user, self._certificates))
            self._accept_dev_certificates(context.request)
            return context.new_page()

    def list_open_pages(self) -> list[Page]:
        return [page for recorder in self._recorders for page in recorder.context.pages]

    def list_uncaught_errors(self) -> list[str]:
        """The errors that fail the test."""
        if self._allow_errors:
            return []
        for page in self.list_open_pages():
            with suppress(Error):  # events arrive only during a call, and the test's last action may have just thrown
                page.wait_for_function(_TWO_FRAMES, timeout=_FRAME_TIMEOUT_MS)
        return list(dict.fromkeys(self._format_exceptions()))[:MAX_FINDINGS]

    def save_failure_report(self) -> str:
        """Saves a screenshot of each page and the test's part of the log. Returns their paths and the findings."""
        directory = self._project.reserve_artifact(slugify(self._test_name) or "test", "")
        pages = [(recorder, page) for recorder in self._recorders for page in recorder.context.pages]
        lines = []
        for number, (recorder, page) in enumerate(pages, 1):
            lines += self._report_page(recorder, page, directory / f"page-{number}.png")
        log, _ = reader.read_text(self._project.log_path, self._log_cursor)
        exceptions = "".join(f"{text}\n" for text in self._format_exceptions())
        storage.write_atomically(directory / "server.log", (log + exceptions).encode(), 0o644)
        lines.append(f"log: {directory / 'server.log'}")
        if errors := reader.filter_errors(line for line in reader.parse_lines(log) if line.tag != "browser"):
            lines.append(reader.format_excerpt(errors))
        return "\n".join(lines)

    def close(self) -> None:
        for recorder in self._recorders:
            with suppress(Error), limit_call_time():
                recorder.context.close()

    def _format_exceptions(self) -> list[str]:
        return [f"uncaught browser error: {text}" for recorder in self._recorders for text in recorder.exceptions]

    def _report_page(self, recorder: ContextRecorder, page: Page, path: Path) -> list[str]:
        project = self._project
        try:
            with limit_call_time(), redact_sync_page(page, project.mask):
                png = page.screenshot(timeout=_SCREENSHOT_TIMEOUT_MS)
        except Error:
            return [f"no screenshot of {project.mask(page.url)}: it does not answer"]
        storage.write_atomically(path, png, 0o644)
        lines = [f"screenshot: {path}"]
        if page.url == "about:blank":
            return lines
        observation = recorder.observe_page(page, png)
        if not self._allow_errors:  # the report starts with them
            observation = replace(observation, exceptions=())
        verdict = build_verdict(observation, project.mask, root=str(project.root))
        lines += [f"  problem: {finding}" for finding in verdict.problems]
        return lines + [f"  warning: {finding}" for finding in verdict.warnings]

    def _accept_dev_certificates(self, request_context: APIRequestContext) -> None:
        """`page.request` is sent by Playwright's driver, where the browser's certificate policy does not apply."""

        def wrap_method(send: Callable[..., APIResponse]) -> Callable[..., APIResponse]:
            def send_request(*args: Any, **options: Any) -> APIResponse:
                target = args[0] if args else options.get("url") or options.get("url_or_request")
                url = urljoin(self._site.url, str(getattr(target, "url", target)))
                if url.startswith("https:") and is_dev_url(self._project, url):
                    options.setdefault("ignore_https_errors", True)
                return send(*args, **options)

            return send_request

        for name in ("fetch", "get", "head", "post", "put", "patch", "delete"):
            setattr(request_context, name, wrap_method(getattr(request_context, name)))
