"""The builder's server process, which `launch.py` starts."""

import asyncio
import os
import secrets
import sys

from devkit.agents.ui import launch, loopback_server, routes
from devkit.agents.ui.application_state import AppState
from devkit.core import storage
from devkit.project import Checkout
from devkit.services import ports


async def run_server(checkout: Checkout) -> None:
    previous_address = launch.load_address(checkout)
    listener = loopback_server.bind_port(
        previous_address.port if previous_address and ports.is_free(previous_address.port) else 0
    )
    # Masking recognises this prefix, which keeps the token out of logs and proofs.
    address = launch.PageAddress(listener.getsockname()[1], f"devkit_page_{secrets.token_urlsafe(32)}")
    app_state = AppState(checkout, updates_os_environ=True)
    async with loopback_server.serve_application(routes.create_application(app_state, address), listener):
        storage.save_struct(launch.get_state_directory(checkout) / "address.json", address)
        print(f"the agent builder listens on port {address.port}; `devkit agents ui` prints its link", flush=True)
        await asyncio.Future()


os.chdir(sys.argv[1])
asyncio.run(run_server(Checkout.discover()))
