"""Screenshots beside the peers, then devkit alone at ten times the usual size and for 1,000 in a row."""

import json
import shlex
import sys
import tempfile
import time
from pathlib import Path

import psutil
from PIL import Image, ImageDraw

import devkit
from benchmarks.peers import PAGE, Peers, ms, run, table, timed
from tests.support.sandbox import BIN, Sandbox, wait_until

CONFIG = f"[services.web]\ncommand = {json.dumps(f'{shlex.quote(sys.executable)} -m http.server $PORT -b 127.0.0.1')}\n"
DEVKIT = BIN / "devkit"


def list_browser_processes(app):
    """The daemon, then its Playwright driver and browser if they run."""
    daemon = next(p for p in app.sandbox.processes() if p.cmdline()[-2:-1] == ["devkit.daemon"] and p.net_connections())
    return [daemon, *daemon.children(recursive=True)]


def compare_with_peers(app, peers):
    url = app.json("ensure")["services"]["web"]["port"]
    url = f"http://localhost:{url}/"  # the peers skip the proxy
    devkit_options = {"env": app.environment(), "cwd": app.root}
    peer_options = {"env": peers.env, "cwd": peers.directory}
    agent, png = peers.agent_browser, peers.directory / "peer.png"
    settled = [agent("open", url), agent("wait", "--load", "networkidle"), agent("screenshot", png), agent("errors")]

    def wait_between_runs():
        time.sleep(0.5)

    def restart_daemon():
        run([DEVKIT, "stop"], **devkit_options)
        run([DEVKIT, "ensure"], **devkit_options)

    warm = timed([DEVKIT, "shot"], runs=20, warmup=2, **devkit_options)
    first = timed([DEVKIT, "shot"], runs=5, before=restart_daemon, **devkit_options)
    checked = timed(*settled, runs=6, **peer_options)
    unchecked = timed(agent("open", url), agent("screenshot", png), runs=20, **peer_options)
    # Between shots devkit makes the next one's profile. Back to back, that work competes with the shot.
    spaced = timed([DEVKIT, "shot"], runs=20, before=wait_between_runs, **devkit_options)
    their_spaced = timed(
        agent("open", url), agent("screenshot", png), runs=20, before=wait_between_runs, **peer_options
    )
    their_first = timed(*settled, runs=5, before=peers.stop, **peer_options)
    peers.stop()
    run(peers.playwright_cli("open"), **peer_options)
    playwright = timed(peers.playwright_cli("goto", url), peers.playwright_cli("screenshot"), runs=6, **peer_options)
    peers.stop()
    scraper = timed(peers.shot_scraper(url, "-h", "720", "-o", png), runs=6, **peer_options)
    rows = [
        ("warm, settled and judged", warm, "agent-browser, settled, with errors", checked, "0.25"),
        ("warm, settled and judged", warm, "agent-browser, unchecked", unchecked, "1.5"),
        ("the same, 0.5 s apart", spaced, "agent-browser, unchecked, 0.5 s apart", their_spaced, "1.5"),
        ("warm, settled and judged", warm, "playwright-cli, unchecked", playwright, ""),
        ("warm, settled and judged", warm, "shot-scraper, unchecked", scraper, ""),
        ("first, no browser yet", first, "agent-browser, first, settled", their_first, "1.0"),
    ]
    return table(
        ["shot", "devkit", "peer", "peer's time", "ratio", "target"],
        [(job, ms(own), peer, ms(other), f"{own / other:.2f}", target) for job, own, peer, other, target in rows],
    )


def measure_large_inputs(app):
    rows = "".join(f"<tr><td>{n}<td>Customer {n}<td>Paid<td><button>Refund</button>" for n in range(5000))
    app.write("rows.html", f"<!doctype html><table>{rows}</table>")
    image = Image.new("RGB", (3840, 2160), "white")
    for y in range(0, 2160, 24):
        ImageDraw.Draw(image).text((20, y), f"Order {y} was paid in full. " * 16, "navy", font_size=18)
    image.save(app.root / "a.png")
    image.putpixel((3000, 2000), (255, 0, 0))
    image.save(app.root / "b.png")
    matrix = [*(f"/?page={n}" for n in range(8)), "--viewport", "mobile,tablet,desktop", "--scheme", "light,dark"]
    jobs = {
        "`shot --full`": ["shot", "--full"],
        "`shot` of 5,000 rows": ["shot", "/rows.html"],
        "`shot`, a matrix of 48 with its sheet": ["shot", *matrix],
        "`image measure`, 4K": ["image", "measure", "a.png"],
        "`image diff`, 4K": ["image", "diff", "a.png", "b.png"],
    }
    options = {"env": app.environment(), "cwd": app.root, "runs": 3}
    return table(
        ["job", "devkit"],
        [(job, ms(timed([DEVKIT, *args], check="diff" not in args, **options))) for job, args in jobs.items()],
    )


def run_soak_test(app, shots=1000):
    def measure_usage():
        try:
            processes = list_browser_processes(app)
            return (
                len(processes),
                sum(p.num_fds() for p in processes),
                *(
                    f"{sum(p.memory_full_info().uss for p in part) / 2**20:.0f} MB"
                    for part in (processes[:1], processes[1:])
                ),
            )
        except psutil.Error:  # the last shot's renderer has just ended
            return None

    rows = []
    with app.acting():
        for number in range(1, shots + 1):
            assert devkit.shot(name="soak").ok
            if number % (shots // 5) == 0:
                rows.append((number, *wait_until(measure_usage)))
    return table(["shots", "processes", "descriptors", "daemon", "driver and browser"], rows)


def main():
    with (
        tempfile.TemporaryDirectory() as directory,
        Sandbox(directory) as sandbox,
        Peers(Path(directory, "peers")) as peers,
    ):
        app = sandbox.checkout({"devkit.toml": CONFIG}, copy=PAGE)
        print(compare_with_peers(app, peers), measure_large_inputs(app), run_soak_test(app), sep="\n\n")


if __name__ == "__main__":
    main()
