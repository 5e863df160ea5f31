"""The daemon's end of its socket. `devkit.ipc.protocol` describes the frames."""

import asyncio
import gc
import marshal
import os
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from devkit.core import installation, operating_system, paths
from devkit.core.cancellation import CancellationToken, CommandCancelled
from devkit.core.context import Caller
from devkit.core.errors import translate_error
from devkit.daemon.operations import OperationDispatcher
from devkit.ipc import protocol
from devkit.services import fingerprint
lazy from devkit.cli.main import CommandOutput, run_in_daemon
lazy from devkit.cli.parser import ExecRequest
lazy from devkit.services.plan import EnsurePlan

type Frame = tuple[object, ...]
_DECLINED = ("declined",)
_MEMORY_RELEASE_DELAY_SECONDS = 3  # after the last request


class IpcServer:
    def __init__(self, dispatcher: OperationDispatcher) -> None:
        self._dispatcher = dispatcher
        self._memory_release_timer: asyncio.TimerHandle | None = None
        self._code_digest = fingerprint.digest_devkit()
        # A command blocks its thread on an operation, which may need a thread of the loop's default executor.
        self._command_executor = ThreadPoolExecutor(256)

    async def handle_connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        def send_frame(*values: object) -> None:
            if not writer.is_closing():
                writer.write(protocol.pack_frame(*values))

        with suppress(OSError, EOFError):
            send_frame("hello", protocol.VERSION)
            async with asyncio.timeout(protocol.READ_TIMEOUT_SECONDS):
                version, *request = marshal.loads(await reader.readexactly(int.from_bytes(await reader.readexactly(4))))
            if version == protocol.VERSION:
                await self._serve_request(request, reader, send_frame)
        writer.close()
        if self._memory_release_timer:
            self._memory_release_timer.cancel()
        self._memory_release_timer = asyncio.get_running_loop().call_later(_MEMORY_RELEASE_DELAY_SECONDS, _free_memory)

    async def _serve_request(self, request: Any, reader: asyncio.StreamReader, send_frame: Callable[..., None]) -> None:
        """Send `alive` frames until the response is ready, and cancel the request if the client disconnects."""
        loop, cancellation = asyncio.get_running_loop(), CancellationToken()

        def report_progress(line: str) -> None:
            loop.call_soon_threadsafe(send_frame, "progress", line)

        response = asyncio.create_task(self._create_response(request, report_progress, cancellation))
        disconnect = asyncio.create_task(_wait_for_disconnect(reader))
        while not (await asyncio.wait([response, disconnect], timeout=1, return_when=asyncio.FIRST_COMPLETED))[0]:
            send_frame("alive")
        disconnect.cancel()
        if response.done():
            send_frame(*response.result())
        else:
            response.cancel()
            cancellation.cancel()
            await asyncio.wait([response])  # keeps the task referenced while it cleans up

    async def _create_response(
        self, request: Any, report_progress: Callable[[str], None], cancellation: CancellationToken
    ) -> Frame:
        match request:
            case ["ping"]:
                return ("done",)
            case _ if installation.find_changed_path(os.environ) or fingerprint.digest_devkit() != self._code_digest:
                pass  # a lazy import would mix two versions; the client's ensure replaces this process
            case ["command", cwd, env, paths.PACKAGE_DIRECTORY, argv]:
                caller = Caller(Path(cwd), env, report_progress, cancellation=cancellation)
                loop = asyncio.get_running_loop()
                return await loop.run_in_executor(self._command_executor, _run_command, argv, caller)
            case ["call", cwd, env, name, body]:
                caller = Caller(Path(cwd), env, report_progress, cancellation=cancellation)
                return await self._call_operation(name, body, caller)
        return _DECLINED

    async def _call_operation(self, name: str, body: bytes, caller: Caller) -> Frame:
        """Decline a request that only another installation's code understands, so that its client replaces this one."""
        if not (operation := self._dispatcher.find_operation(name)):
            return _DECLINED
        try:
            request = msgspec.msgpack.decode(body, type=operation.request_type)
        except msgspec.DecodeError:
            return _DECLINED
        try:
            return "done", msgspec.msgpack.encode(await self._dispatcher.call(operation, request, caller))
        except CommandCancelled:
            return _DECLINED
        except Exception as exception:
            error = translate_error(exception)
            return "error", error.exit_code, error.code, error.message, error.fix, error.details


async def _wait_for_disconnect(reader: asyncio.StreamReader) -> None:
    """A client sends nothing after its request, so a read returns only when it has closed the connection."""
    with suppress(OSError):
        await reader.read(1)


def _run_command(argv: list[str], caller: Caller) -> Frame:
    try:
        outcome = run_in_daemon(argv, caller)
    except CommandCancelled:
        return _DECLINED
    except Exception:  # only with DEVKIT_DEBUG; the client runs the command again, and shows the traceback
        traceback.print_exc()
        return _DECLINED
    match outcome:
        case CommandOutput():
            return "done", *outcome
        case ExecRequest():
            return "exec", *outcome
        case EnsurePlan():
            return "plan", [tuple(action) for action in outcome.actions]
    return _DECLINED


def _free_memory() -> None:
    """glibc keeps what was freed, which after a contact sheet or a 4K diff is more than the daemon itself."""
    gc.collect()
    operating_system.release_free_memory()
