"""A click with its outcome and the size of a snapshot, beside the peers; then both at a hundred times the size."""

import re
import tempfile
from pathlib import Path

from benchmarks.peers import PAGE, Peers, run, table, timed
from tests.support.sandbox import BIN, Sandbox

CONFIG = '[services.web]\ncommand = "python -m http.server $PORT --bind 127.0.0.1"\n'
ROW = "<tr><td>#{0}<td><a href=/orders/{0}>Customer {0}</a><td>Paid<td>$12.50<td><button>Refund {0}</button>"


def build_long_page(rows):
    start = (PAGE / "index.html").read_text().partition("<tbody>")[0]
    return start + "".join(ROW.format(number) for number in range(rows))


def check_same_content(devkit_value, peer_value):
    """Every name and text that agent-browser shows is in devkit's snapshot, and every link and button has a ref."""
    quoted = set(re.findall(r'^\s*- (?!row\b)\w+ "(.+?)"', peer_value, re.M))
    assert len(quoted) > 100, peer_value[:500]
    assert not (missing := [text for text in quoted if text.strip() not in devkit_value]), missing
    for role in ("link", "button", "textbox"):
        assert len(re.findall(rf'{role} "[^"]*" @e\d+', devkit_value)) == len(re.findall(rf"- {role} ", peer_value)), (
            role
        )


def compare_with_peers(app, url, peers):
    def build_command(*args):
        return [BIN / "devkit", "browser", *args]

    devkit_options, peer_options = (
        {"env": app.environment(), "cwd": app.root},
        {"env": peers.env, "cwd": peers.directory},
    )
    rows = []
    run(peers.playwright_cli("open"), **peer_options)
    for label, path, runs in (("50 rows", "/", 10), ("5,000 rows", "/long.html", 3)):
        run(build_command("open", path), **devkit_options)
        snapshot = run(build_command("snapshot", "--all"), **devkit_options).stdout
        click = timed(build_command("click", "#add"), runs=runs, **devkit_options)
        run(build_command("expect", "text", f"Added: {runs + 1}"), **devkit_options)
        snapshot_time = timed(build_command("snapshot", "--all"), runs=runs, **devkit_options)

        run(peers.agent_browser("open", url + path), **peer_options)
        peer_snapshot = run(peers.agent_browser("snapshot"), **peer_options).stdout
        check_same_content(snapshot, peer_snapshot)
        peer_snapshot_time = timed(peers.agent_browser("snapshot"), runs=runs, **peer_options)
        unchecked = timed(peers.agent_browser("click", "#add"), runs=runs, **peer_options)
        run(peers.playwright_cli("goto", url + path), **peer_options)
        peer_click = timed(peers.playwright_cli("click", "#add"), runs=runs, **peer_options)

        is_small = path == "/"
        size, peer_size = len(snapshot.encode()), len(peer_snapshot.encode())
        rows += [
            format_row(
                f"click with its outcome, {label}", click, "playwright-cli", peer_click, "0.25" if is_small else ""
            ),
            format_row(f"click with its outcome, {label}", click, "agent-browser, unchecked", unchecked, ""),
            format_row(f"snapshot's size, {label}", size, "agent-browser", peer_size, "0.5" if is_small else ""),
            format_row(f"snapshot's time, {label}", snapshot_time, "agent-browser", peer_snapshot_time, ""),
        ]
    return rows


def format_row(job, devkit_value, peer, peer_value, target):
    def format_value(value):
        return f"{value:,} bytes" if isinstance(value, int) else f"{value * 1000:,.0f} ms"

    return [
        job,
        format_value(devkit_value),
        f"{peer} {format_value(peer_value)}",
        f"{devkit_value / peer_value:.2f}×",
        target and f"≤ {target}×",
    ]


def measure_long_proof(app):
    steps = [line for count in range(1, 100) for line in ("click button Add", f'expect text "Added: {count}"')]
    app.write("long.proof", "\n".join(["open /", *steps, "expect no-errors"]))
    seconds = timed([BIN / "devkit", "prove", "long.proof"], env=app.environment(), cwd=app.root, runs=1, warmup=0)
    return ["a proof of 200 steps, with images and video", f"{seconds:.1f} s", "", "", ""]


def main():
    with tempfile.TemporaryDirectory() as directory, Sandbox(directory) as sandbox:
        app = sandbox.checkout({"devkit.toml": CONFIG, "long.html": build_long_page(5000)}, copy=PAGE)
        port = app.json("ensure")["services"]["web"]["port"]
        with Peers(Path(directory) / "peers") as peers:
            rows = compare_with_peers(app, f"http://127.0.0.1:{port}", peers)
        app.run("browser", "close")
        rows.append(measure_long_proof(app))
    print(table(["job", "devkit", "peer", "ratio", "target"], rows))


if __name__ == "__main__":
    main()
