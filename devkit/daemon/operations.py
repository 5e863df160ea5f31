"""Binds each operation to its handler, and runs it for a caller on the socket or in a thread of this process."""

import asyncio
import json
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError
from functools import cached_property
from typing import Any

import msgspec
lazy from playwright.async_api import Error

from devkit.core.context import Caller
from devkit.core.errors import DevkitError, translate_error
from devkit.daemon.components import Components
from devkit.ipc.client import create_daemon_gone_error
from devkit.ipc.operation import Operation
from devkit.project import Project
lazy from devkit.automation.operations import RUN_STEP, SIGN_IN
lazy from devkit.automation.step_messages import SignIn, StepReply, StepRequest
lazy from devkit.browser.operations import TAKE_SHOTS
lazy from devkit.browser.options import ShotRequest, Viewport
lazy from devkit.browser.results import ShotResult
lazy from devkit.browser.screenshot_runner import ScreenshotRunner

type Handler[Request, Reply] = Callable[[Components, Project, Request], Awaitable[Reply]]


class Binding[Request: msgspec.Struct, Reply: msgspec.Struct]:
    """mypy checks here that `handler` takes and returns the types of `operation`."""

    def __init__(self, operation: Operation[Request, Reply], handler: Handler[Request, Reply]) -> None:
        self.operation, self.handler = operation, handler


def list_bindings() -> list[Binding[Any, Any]]:
    take_shots = Binding(TAKE_SHOTS, _take_shots)
    run_step = Binding(RUN_STEP, _run_step)
    sign_in = Binding(SIGN_IN, _sign_in)
    return [take_shots, run_step, sign_in]


async def _take_shots(components: Components, project: Project, request: ShotRequest) -> ShotResult:
    return await ScreenshotRunner(components.browser_pool, components.login_cache, project, request).run()


async def _run_step(components: Components, project: Project, request: StepRequest) -> StepReply:
    pool = components.browser_pool
    with pool.monitor_health():
        return await components.session_manager.run_step(project, request, pool, components.login_cache)


async def _sign_in(components: Components, project: Project, request: SignIn) -> SignIn:
    """Create a separate session for a browser outside the daemon."""
    pool = components.browser_pool
    profile = await pool.acquire_profile(project, Viewport())
    try:
        with pool.monitor_health():
            await components.login_cache.sign_in(profile.context, project, request.user, request.url, fresh=True)
            return SignIn(request.user, request.url, json.dumps(await profile.context.storage_state()))
    except Error:
        await profile.check_browser_responsive()
        raise
    finally:
        await profile.close()


class OperationDispatcher:
    def __init__(self, components: Components) -> None:
        self._components = components
        self._loop = asyncio.get_running_loop()

    @cached_property
    def _bindings(self) -> dict[str, Binding[Any, Any]]:
        return {binding.operation.name: binding for binding in list_bindings()}

    def find_operation(self, name: str) -> Operation[Any, Any] | None:
        return binding.operation if (binding := self._bindings.get(name)) else None

    async def call[Request: msgspec.Struct, Reply: msgspec.Struct](
        self, operation: Operation[Request, Reply], request: Request, caller: Caller
    ) -> Reply:
        """Run `operation` for `caller`. Any exception becomes a DevkitError; an unexpected one is also logged."""
        handler: Handler[Request, Reply] = self._bindings[operation.name].handler
        try:
            with caller.activate():
                return await handler(self._components, Project.load(), request)
        except DevkitError:
            raise
        except Exception as error:
            traceback.print_exc()
            raise translate_error(error) from error

    def call_from_thread[Request: msgspec.Struct, Reply: msgspec.Struct](
        self, operation: Operation[Request, Reply], request: Request, caller: Caller
    ) -> Reply:
        """Like `call`, for any thread but the event loop's."""
        future = asyncio.run_coroutine_threadsafe(self.call(operation, request, caller), self._loop)
        try:
            with caller.cancellation.interrupt_with(future.cancel):
                return future.result()
        except CancelledError:  # by the daemon's shutdown
            raise create_daemon_gone_error() from None
