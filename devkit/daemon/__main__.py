"""`python -m devkit.daemon PORT`, in the checkout's root. Port 0 means no proxy."""

import asyncio
import gc
import os
import signal
import sys
from contextlib import AsyncExitStack
from pathlib import Path

from devkit.automation import storage_state
from devkit.core import http_client, operating_system, paths, storage
from devkit.core.errors import DevkitError
from devkit.core.log import writer
from devkit.daemon.components import Components
from devkit.daemon.operations import OperationDispatcher
from devkit.daemon.server import IpcServer
from devkit.ipc import client

_SYSTEM_TEMP_DIRECTORY = "/tmp"


async def main(port: int) -> None:
    operating_system.raise_open_file_limit()
    writer.defer_log_creation()
    _drop_inherited_settings()
    loop, shutdown = asyncio.get_running_loop(), asyncio.Event()
    for signal_number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        loop.add_signal_handler(signal_number, shutdown.set)
    components = Components(Path.cwd())
    dispatcher = OperationDispatcher(components)
    storage_state.migrate_legacy_files(components.get_project())
    socket_path = Path(paths.get_daemon_socket_path(os.environ, "."))
    async with AsyncExitStack() as stack:
        stack.enter_context(client.register_local_daemon(Path.cwd(), dispatcher))
        stack.push_async_callback(components.close)
        if port:
            stack.push_async_callback(components.open_proxy(port).close)
        storage.make_private_directory(socket_path.parent)
        server = await asyncio.start_unix_server(IpcServer(dispatcher).handle_connection, socket_path, backlog=512)
        stack.callback(socket_path.unlink, missing_ok=True)
        stack.callback(server.close)
        loop.call_later(0.1, loop.run_in_executor, None, _preload_commands)
        await shutdown.wait()
    os._exit(0)  # threads may be in the middle of a wait


def _drop_inherited_settings() -> None:
    """The daemon outlives the command that started it, whose temporary files may be deleted as soon as it ends."""
    if os.access(_SYSTEM_TEMP_DIRECTORY, os.W_OK):
        os.environ["TMPDIR"] = _SYSTEM_TEMP_DIRECTORY
    os.environ.pop("NODE_OPTIONS", None)  # meant for the app; a missing `--require` file would stop Playwright's driver


def _preload_commands() -> None:
    """Import in a thread what the first warm command would otherwise wait for."""
    import devkit.api.services  # noqa: PLC0415
    import devkit.cli.main  # noqa: PLC0415
    import devkit.services.pending_operation  # noqa: PLC0415
    import devkit.services.status  # noqa: PLC0415

    devkit.cli.main.get_parser()
    http_client.preload()
    gc.freeze()


if __name__ == "__main__":
    try:
        asyncio.run(main(int(sys.argv[1])))
    except (DevkitError, OSError) as error:
        sys.exit(str(error))
