"""Each command through the CLI, the Python API and MCP: on a small project, and at ten times the usual size."""

import asyncio
import statistics
import sys
import tempfile
import time

from mcp import Client, StdioServerParameters

import devkit
from benchmarks.peers import PAGE, ms, table, timed
from devkit.core.log import writer
from devkit.core.masking.masker import Masker
from tests.support.sandbox import BIN, Sandbox
from tests.support.service_projects import create_project, format_service_table

WEB = format_service_table(command=f"{sys.executable} -m http.server $PORT --bind 127.0.0.1 --directory {PAGE}")
PROOF = "open /\nclick button Add\nexpect text 'Added: 1'\n"
# The command line, the same in Python, and the MCP tool with its arguments.
JOBS = [
    ("ensure", devkit.ensure, ("ensure", {})),
    ("status", devkit.status, ("status", {})),
    ("status --all", devkit.status_all, None),
    ("url", devkit.url, None),
    ("env", devkit.env, None),
    ("exec -- true", None, None),
    ("task t --wait -- true", lambda: devkit.task("t", ["true"], wait=True), None),
    ("logs", devkit.logs, ("logs", {})),
    ("logs --tag browser", lambda: devkit.logs(tag="browser"), ("logs", {"tag": "browser"})),
    ("logs --errors", lambda: devkit.logs(errors=True), ("logs", {"errors": True})),
    ("preflight", devkit.preflight, ("preflight", {})),
    ("gc", devkit.gc, None),
    ("doctor", devkit.doctor, None),
    ("init --dry-run", lambda: devkit.init(dry_run=True), None),
    ("shot", devkit.shot, ("shot", {})),
    ("browser open /", lambda: devkit.browse("open /"), ("browser", {"step": "open /"})),
    ("browser click #add", lambda: devkit.browse("click '#add'"), ("browser", {"step": "click '#add'"})),
    ("prove short.proof", lambda: devkit.prove("short.proof"), ("prove", {"file": "short.proof"})),
    ("restart web", lambda: devkit.restart("web"), ("ensure", {"names": ["web"], "restart": True})),
]
RUNS = 5


async def measure_median(call):
    times = []
    for _ in range(RUNS + 1):
        started_at = time.perf_counter()
        await call()
        times.append(time.perf_counter() - started_at)
    return statistics.median(times[1:])


async def measure_interfaces(app):
    app.write("short.proof", PROOF)
    app.run("ensure")
    server = StdioServerParameters(command=str(BIN / "devkit"), args=["mcp"], env=app.environment(), cwd=app.root)
    rows = []
    async with Client(server) as client:
        for line, function, tool in JOBS:

            async def call_python(function=function):
                with app.acting():
                    function()

            async def call_mcp(tool=tool):
                assert not (reply := await client.call_tool(*tool)).is_error, reply

            argv = [BIN / "devkit", *line.split()]
            cli = timed(argv, env=app.environment(), cwd=app.root, runs=RUNS, check=line != "doctor")
            times = [cli, function and await measure_median(call_python), tool and await measure_median(call_mcp)]
            rows.append([ms(seconds) if seconds else "" for seconds in times])
    return rows


def create_large_project(sandbox):
    """30 services, 200 other leases and a full log, with one error and one browser line at its very start."""
    for number in range(200):
        other = create_project(sandbox, "port = 40000", format_service_table(), name=f"other-{number}", git=False)
        with other.acting({"PORT": None}):
            devkit.url()
    app = create_project(
        sandbox, WEB, *(format_service_table(f"api{number}", health="/") for number in range(29)), name="large"
    )
    log = app.root / ".amp/in/server.log"
    writer.append_lines(log, "browser", "error: the only one", Masker())
    for _ in range(190):
        writer.append_lines(
            log, "web", '127.0.0.1 - - [02/Jan/2027 14:32:46] "GET /static/app.js HTTP/1.1" 200 -\n' * 950, Masker()
        )
    return app


def main():
    columns = []
    for create_app in (lambda sandbox: create_project(sandbox, WEB), create_large_project):
        with tempfile.TemporaryDirectory() as directory, Sandbox(directory) as sandbox:
            columns.append(asyncio.run(measure_interfaces(create_app(sandbox))))
    rows = [(f"`{job[0]}`", *small, *large) for job, small, large in zip(JOBS, *columns, strict=True)]
    print(table(("command", "CLI", "Python", "MCP", "CLI, large", "Python, large", "MCP, large"), rows))


if __name__ == "__main__":
    main()
