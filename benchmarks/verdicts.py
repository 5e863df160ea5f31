"""devkit and the peers, scored on the page corpus.

A tool is right about a healthy page if it reports no fault and its screenshot shows the final state, and right about a
broken page if it reports a fault. The peers give no verdict, so these count as a report: a command that fails or
hangs, anything in agent-browser's `errors`, and a console error or an error status in playwright-cli's output. devkit
must also name the right kinds of problem. The pages were written alongside devkit and are its tests, so they show
what it covers, not how often each case comes up.
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from benchmarks.peers import Peers, install, run, table
from tests.corpus import CONFIG, PAGES, shows_green
from tests.support.sandbox import Sandbox

PEER_TIMEOUT_SECONDS = 15


def judge_with_devkit(app, page):
    shot = app.json("shot", page.name, *(["--full"] if page.is_full_page else []), status=None)["shots"][0]
    kinds = {problem["kind"] for problem in shot["problems"]}
    return (bool(kinds) if kinds == page.problems else None), app.root / shot["path"]


def run_peer(peers, *commands):
    """The outputs, or None if a command failed or hung."""
    try:
        return [run(command, peers.env, peers.directory, timeout=PEER_TIMEOUT_SECONDS).stdout for command in commands]
    except RuntimeError, subprocess.TimeoutExpired:
        peers.stop()
        return None


def judge_with_agent_browser(peers, url, png, full):
    agent = peers.agent_browser
    steps = [
        ("open", url),
        ("wait", "--load", "networkidle"),
        ("screenshot", *(["--full"] if full else []), png),
        ("errors",),
    ]
    outputs = run_peer(peers, *(agent(*step) for step in steps), agent("close"))
    return not outputs or bool(outputs[3].strip())


def judge_with_playwright_cli(peers, url, png, full):
    steps = [("open", url), ("screenshot", "--filename", png, *(["--full-page"] if full else [])), ("close",)]
    outputs = run_peer(peers, *(peers.playwright_cli(*step) for step in steps))
    return not outputs or bool(re.search(r"### Error|Console: [1-9]\d* error|HTTP status: [45]", "".join(outputs)))


def judge_with_shot_scraper(peers, url, png, full):
    return not run_peer(peers, peers.shot_scraper(url, "--fail", "-o", png, *[] if full else ["-h", "720"]))


def score_tool(tool, pages, app, base):
    name, right = tool.__name__.removeprefix("judge_with_").replace("_", "-"), Counter()
    with Peers(app.sandbox.directory / name) as peers:
        for page in pages:
            if tool is judge_with_devkit:
                broken, png = judge_with_devkit(app, page)
            else:
                png = peers.directory / f"{page.name}.png"
                broken = tool(peers, f"{base}/{page.name}", png, page.is_full_page)
            shown = page.problems or (png.exists() and ("green" not in page.labels or shows_green(png)))
            if broken == bool(page.problems) and shown:
                right[page.group] += 1
            else:
                print(f"{name} is wrong about {page.name}", file=sys.stderr)
    return name, right


def main():
    """Arguments name the groups of pages to use. The tools run side by side, since most of their time is waiting."""
    pages = [page for page in PAGES.values() if not sys.argv[1:] or page.group in sys.argv]
    sizes = Counter(page.group for page in pages)
    install()
    with tempfile.TemporaryDirectory() as directory, Sandbox(directory) as sandbox, ThreadPoolExecutor(4) as pool:
        app = sandbox.checkout({"devkit.toml": CONFIG})
        base = f"http://localhost:{app.json('ensure')['services']['web']['port']}"
        tools = (judge_with_devkit, judge_with_agent_browser, judge_with_playwright_cli, judge_with_shot_scraper)
        scores = list(pool.map(lambda tool: score_tool(tool, pages, app, base), tools))
    header = ["right verdicts", *(f"{group} ({size})" for group, size in sizes.items()), f"all ({len(pages)})"]
    print(table(header, [[name, *(right[group] for group in sizes), right.total()] for name, right in scores]))


if __name__ == "__main__":
    main()
