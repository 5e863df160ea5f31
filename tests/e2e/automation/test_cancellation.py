"""Ctrl-C on a step that waits: it is dropped, and the session takes the next one."""

import signal
import socket

import pytest

from devkit.core.errors import DevkitError
from tests.support.sandbox import wait_until

# Only a step that searches for its target sends the name "Delete" through the page scripts.
PAGE = """<h1>Account</h1><button disabled onclick="clickCount++">Delete</button><script>
let clickCount = 0;
const parse = JSON.parse;
JSON.parse = (text) => (/"Delete"/.test(text) && console.log("searching"), parse(text));
</script>"""
BOARD = """<h1 id=card>Card</h1><h1 id=bin>Bin</h1><script>
const events = [];
for (const type of ["mousedown", "mouseup", "click"]) card.addEventListener(type, () => events.push(type));
card.onmousedown = () => bin.remove();
</script>"""


def interrupt_command(shop, *words, wait_for_start):
    with shop.spawn(*words) as process:
        try:
            wait_for_start()
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) != 0


def interrupt_page_load(shop, *words):
    """Interrupt a command that loads a page which never answers, and wait for the browser to drop the request."""
    connections = []
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(100)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/stalled"

        def accept_request():
            connections.append(server.accept()[0])
            connections[0].settimeout(100)
            assert connections[0].recv(65536).startswith(b"GET /stalled")

        interrupt_command(shop, *words, url, "--timeout", "500", wait_for_start=accept_request)
        with connections[0] as connection:
            assert connection.recv(65536) == b""


def test_an_interrupted_click_is_never_made(run_step, shop):
    shop.write("account.html", PAGE)
    run_step("open /account")
    words = ("browser", "click", "Delete", "--timeout", "500")
    interrupt_command(shop, *words, wait_for_start=lambda: wait_until(lambda: "searching" in shop.log()))
    run_step(["eval", "document.querySelector('button').disabled = false"])
    assert run_step("click Delete").ok
    assert run_step("eval clickCount").value == 1


def test_an_interrupted_open_does_not_navigate_later(run_step, shop):
    run_step("open /")
    interrupt_page_load(shop, "browser", "open")
    assert run_step("text h1").output == "Home"


def test_an_interrupted_shot_closes_its_page_and_saves_nothing(shop):
    interrupt_page_load(shop, "shot")
    assert not list(shop.root.glob(".amp/in/artifacts/stalled*"))


def test_an_interrupted_proof_takes_no_further_step_and_closes_its_session(run_step, shop):
    steps = ["open /", "eval console.log('blocked-proof'), new Promise(() => {}) --timeout 500", "run touch continued"]
    shop.write("blocked.proof", "\n".join(steps))
    interrupt_command(
        shop, "prove", "blocked.proof", wait_for_start=lambda: wait_until(lambda: "blocked-proof" in shop.log())
    )
    wait_until(lambda: list(shop.root.glob(".amp/in/artifacts/proof-blocked/*.html")))
    assert not (shop.root / "continued").exists()
    assert not list(shop.sandbox.home.glob("checkouts/*/browser/~*"))


def test_an_unfinished_drag_neither_drops_nor_clicks(run_step, shop):
    shop.write("board.html", BOARD)
    run_step("open /board")
    with pytest.raises(DevkitError):
        run_step("drag '#card' '#bin' --timeout 0.3")
    assert run_step("eval events").value == ["mousedown", "mouseup"]
