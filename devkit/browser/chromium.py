"""One Chromium process and its Playwright driver, which start and stop together."""

import asyncio
import re
import signal
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from playwright.async_api import Browser, Error, Playwright, async_playwright

from devkit.browser import cdp, sandbox
from devkit.browser.certificates import CertificatePolicy
from devkit.browser.executable import build_launch_options, get_install_command
from devkit.core import processes
from devkit.core.errors import MachineError
from devkit.core.processes import Process
from devkit.project import Project

RESPONSE_TIMEOUT_SECONDS = 8
_DRIVER_CLOSED_MESSAGE = "Connection closed while reading from the driver"  # Playwright raises it as a bare Exception


def build_browser_lost_error() -> MachineError:
    return MachineError("browser-lost", "the browser died or froze", "run this again; a new one will be started")


class Chromium:
    browser: Browser

    def __init__(
        self, playwright: Playwright, driver: list[Process], executable: str, certificates: CertificatePolicy
    ) -> None:
        self.executable = executable
        self._playwright = playwright
        self._processes = driver
        self.get_request_failure = certificates.get_request_failure

    @classmethod
    async def start(cls, env: Mapping[str, str], get_project: Callable[[], Project]) -> Chromium:
        options = build_launch_options(env)
        asyncio.get_running_loop().set_exception_handler(_handle_loop_exception)
        existing_drivers = _find_drivers()
        try:
            playwright = await asyncio.wait_for(async_playwright().start(), 60)
        except Exception as error:
            _kill_processes(list(_find_drivers() - existing_drivers))
            cause = str(error) or "no answer in 60 s"
            raise MachineError(
                "browser-failed", f"Playwright's driver did not start: {cause}", "devkit doctor"
            ) from None
        certificates = CertificatePolicy(get_project)
        self = cls(playwright, list(_find_drivers() - existing_drivers), options["executable_path"], certificates)
        try:
            # The caller's TMPDIR may be removed while the browser runs.
            options["env"] = {**env, "TMPDIR": tempfile.gettempdir()}
            self.browser = await self._launch_browser(options, get_project())
            self._processes += [child for driver in self._processes for child in driver.children()]
            await cdp.handle_certificate_errors(self.browser, certificates.should_ignore_error)
        except Error as error:
            await self.close()
            stderr_lines = re.findall(r"\[err\] (.+)", error.message)[-2:] or error.message.splitlines()[:1]
            raise MachineError(
                "browser-failed",
                f"{self.executable} did not start: {' '.join(dict.fromkeys(stderr_lines))[:400]}",
                f"set DEVKIT_BROWSER to a working Chromium, or install one: {get_install_command()}",
            ) from None
        return self

    async def _launch_browser(self, options: dict[str, Any], project: Project) -> Browser:
        launch = self._playwright.chromium.launch
        try:
            return await launch(**options, chromium_sandbox=sandbox.should_request_sandbox())
        except Error as error:
            if not sandbox.should_retry_without_sandbox(error):
                raise
        browser = await launch(**options, chromium_sandbox=False)
        project.append_log("devkit", sandbox.UNAVAILABLE_MESSAGE)
        return browser

    @property
    def is_alive(self) -> bool:
        """Playwright detects a dead browser late, and a dead driver only at the next call, so this checks pids."""
        return self.browser.is_connected() and all(map(processes.is_alive, self._processes))

    async def check_responsive(self) -> bool:
        """An unresponsive browser is killed, so that pending calls fail and the next command starts a new one."""
        if self.is_alive:
            with suppress(Exception):
                async with asyncio.timeout(RESPONSE_TIMEOUT_SECONDS):
                    await cdp.ping_browser(self.browser)
                    return True
        _kill_processes(self._list_process_tree())
        return False

    async def require_responsive(self) -> None:
        """Raises if the browser itself has stopped responding, and not just a page."""
        if not await self.check_responsive():
            raise build_browser_lost_error()

    async def close(self) -> None:
        process_tree = self._list_process_tree()
        with suppress(Exception):  # the driver may be dead already
            await asyncio.wait_for(self._playwright.stop(), 5)
        _kill_processes(process_tree)

    def _list_process_tree(self) -> list[Process]:
        return [
            *self._processes,
            *(child for process in self._processes for child in processes.list_descendants(process)),
        ]


def _handle_loop_exception(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Logs `context`, unless it is an internal future of Playwright that failed after its last reader had finished.

    That happens when the driver or a page closes, which the interrupted command reports itself. Tasks are logged.
    """
    error, future = context.get("exception"), context.get("future")
    is_from_playwright = isinstance(error, Error) or str(error) == _DRIVER_CLOSED_MESSAGE
    if future is None or isinstance(future, asyncio.Task) or not is_from_playwright:
        loop.default_exception_handler(context)


def _find_drivers() -> set[Process]:
    return set(processes.find_children("run-driver"))


def _kill_processes(targets: list[Process]) -> None:
    processes.send_signal(targets, signal.SIGKILL)
