"""`devkit agents ui`: ensures the builder's server in a `dev` window, and returns its link."""

from pathlib import Path

from devkit.agents.threads.sender_env import EnvPublisher
from devkit.agents.ui import desktop
from devkit.core import http_client, storage
from devkit.core.result import Result
from devkit.project import Checkout
from devkit.services.inherited_env import get_caller_env
from devkit.services.internal_services import ensure_internal_service
from devkit.services.run import Run
lazy from devkit.agents.ui.loopback_server import check_port

SERVICE_NAME = "devkit-agents-ui"


class PageAddress(storage.VersionedStruct):
    """Written by the server process once it listens. Each start generates a new token."""

    port: int
    token: str


class PageResult(Result):
    url: str
    port: int
    action: str

    def text(self) -> str:
        return (
            f"{self.url}\nthe agent builder is running ({self.action}); `devkit stop {SERVICE_NAME}` ends it\n"
            "keep the link to yourself: whoever has it can run commands as you"
        )


def get_state_directory(checkout: Checkout) -> Path:
    return storage.make_private_directory(checkout.state_directory / "builder")


def load_address(checkout: Checkout) -> PageAddress | None:
    return storage.load_struct(get_state_directory(checkout) / "address.json", PageAddress)


def open_page(port: int | None = None, *, browse: bool = False) -> PageResult:
    checkout = Checkout.discover()
    if port:
        _switch_port(checkout, port)
    # Passed in a file and not in the server's environment, so a call from another shell needs no restart.
    with EnvPublisher(get_state_directory(checkout), get_caller_env(checkout)).publish_env():
        outcome = ensure_internal_service(checkout, SERVICE_NAME, "devkit.agents.ui", lambda: _is_responding(checkout))
    _is_responding(checkout)  # any request makes the server load that file and delete it
    address = load_address(checkout)
    assert address
    url = f"http://127.0.0.1:{address.port}/?token={address.token}"
    if browse:
        _open_through_private_file(checkout, url)
    return PageResult(url, address.port, outcome.action)


def _switch_port(checkout: Checkout, port: int) -> None:
    """Make the next start use `port`, and stop the server unless it already responds there."""
    address = load_address(checkout)
    if address and address.port == port and _is_responding(checkout):
        return
    check_port(port)
    Run(checkout.state_directory, SERVICE_NAME).stop()
    storage.save_struct(get_state_directory(checkout) / "address.json", PageAddress(port, ""))


def _open_through_private_file(checkout: Checkout, url: str) -> None:
    """`url` contains the token, and other users can read the browser's command line."""
    template = (Path(__file__).parent / "page/open.html").read_bytes()
    redirect_file = get_state_directory(checkout) / "open.html"
    storage.write_atomically(redirect_file, template.replace(b"LINK", url.encode()))
    desktop.open_in_browser(checkout, redirect_file.as_uri())


def _is_responding(checkout: Checkout) -> bool:
    """Return whether the server responds. The token is sent only to a port that its process holds."""
    address = load_address(checkout)
    if not (address and address.token and Run(checkout.state_directory, SERVICE_NAME).find_listener(address.port)):
        return False
    origin = http_client.Origin("http", "127.0.0.1", address.port)
    target, headers = f"/assets/icon.svg?token={address.token}", {"Host": f"127.0.0.1:{address.port}"}
    try:
        response = http_client.send_request(origin, target, method="HEAD", headers=headers, timeout=3, max_body_bytes=0)
    except http_client.RequestError:
        return False
    return response.status == 200
