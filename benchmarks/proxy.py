"""A page load through the proxy, against the same load straight from Vite: `python -m benchmarks.proxy`.

Loads alternate between the two, in a browser that is not devkit's own, so the injected script runs. A first load has an
empty cache; a reload revalidates every module.
"""

import argparse
import os
import statistics
import tempfile
import time

from playwright.sync_api import sync_playwright

from benchmarks.peers import table
from devkit.browser.executable import build_launch_options
from tests.support import starters
from tests.support.sandbox import Sandbox

MODULES = 1_000
# The page's own clock, so that the time Playwright takes to hear of the load is not counted.
LOAD_TIME = """async () => {
    const entry = () => performance.getEntriesByType("navigation")[0];
    while (!entry().loadEventEnd) await new Promise((resume) => setTimeout(resume));
    return entry().loadEventEnd;
}"""


def generate_modules():
    """A tree of modules, each importing ten."""
    files = {"many.html": '<!doctype html><html><head><script type="module" src="/many/0.js"></script></head></html>'}
    for index in range(MODULES):
        children = range(index * 10 + 1, min(index * 10 + 11, MODULES))
        imports = "".join(f'import n{child} from "./{child}.js";\n' for child in children)
        files[f"many/{index}.js"] = f"{imports}export default 1{''.join(f' + n{child}' for child in children)};\n"
    return files


def measure_loads(browser, url):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(url, timeout=120_000)
        first = page.evaluate(LOAD_TIME)
        page.reload(timeout=120_000)
        return first, page.evaluate(LOAD_TIME)


def find_listening_process(sandbox, port):
    return next(
        process
        for process in sandbox.processes()
        if any(
            connection.status == "LISTEN" and connection.laddr.port == port for connection in process.net_connections()
        )
    )


def get_cpu_seconds(process):
    return sum(process.cpu_times()[:2])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=15)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as directory, Sandbox(directory) as sandbox, sync_playwright() as playwright:
        ensured = starters.checkout(sandbox, "vite", files=generate_modules()).json("ensure")
        bases = f"http://localhost:{ensured['services']['web']['port']}", ensured["url"]
        daemon = find_listening_process(sandbox, int(ensured["url"].rpartition(":")[2]))
        browser = playwright.chromium.launch(**build_launch_options(os.environ))
        rows = []
        for name, path in (("Vite starter", "/"), (f"{MODULES:,} modules", "/many.html")):
            times = {base: [] for base in bases}
            for run in range(-2, runs):
                if not run:
                    before = get_cpu_seconds(daemon)
                for base in bases[:: 1 if run % 2 else -1]:
                    times[base].append(measure_loads(browser, base + path))
            cpu_seconds = get_cpu_seconds(daemon) - before
            for index, kind in enumerate(("first load", "reload")):
                direct, proxied = (statistics.median(pair[index] for pair in times[base][2:]) for base in bases)
                rows.append([f"{name}, {kind}", f"{direct:.0f} ms", f"{proxied:.0f} ms", f"{proxied / direct:.2f}×"])
        browser.close()
        print(table(["page", "direct", "through the proxy", "ratio (target ≤ 1.15×)"], rows))
        print(f"\nCPU in the proxy for each module: {cpu_seconds / (runs * 2 * MODULES) * 1e6:.0f} µs")
        before = get_cpu_seconds(daemon)
        time.sleep(5)
        memory = daemon.memory_info().rss / 1e6
        print(f"Daemon, idle afterwards: {memory:.0f} MB, {(get_cpu_seconds(daemon) - before) / 5:.1%} of a core")


if __name__ == "__main__":
    main()
