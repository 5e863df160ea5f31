"""Warm and cold `ensure` beside pm2, wait-on and the bare command, and recovery from a dead or frozen server."""

import os
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time

from benchmarks.peers import PAGE, Peers, ms, run, table, timed
from tests.support.sandbox import BIN, Sandbox
from tests.support.service_projects import create_project, fetch_text, format_service_table

SERVE = [sys.executable, "-m", "http.server", "--bind", "127.0.0.1", "--directory", str(PAGE)]
CONFIG = format_service_table(command=f"{' '.join(SERVE)} $PORT")


def measure_start_time(argv, port, cwd=None):
    """From starting the bare command until it has answered once."""
    start_time = time.perf_counter()
    with subprocess.Popen(
        argv, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, process_group=0
    ) as server:
        try:
            while time.perf_counter() - start_time < 60:
                try:
                    socket.create_connection(("localhost", port)).close()
                except OSError:
                    time.sleep(0.005)
                    continue
                fetch_text(f"http://localhost:{port}")
                return time.perf_counter() - start_time
        finally:
            os.killpg(server.pid, signal.SIGKILL)
    raise TimeoutError(argv)


def main():
    with (
        tempfile.TemporaryDirectory() as directory,
        Sandbox(directory) as sandbox,
        Peers(f"{directory}/peers") as peers,
    ):
        app, spare_port = create_project(sandbox, CONFIG), sandbox.port + 200

        def time_ensure(**options):
            return timed([BIN / "devkit", "ensure"], env=sandbox.env, cwd=app.root, **options)

        def time_recovery(number):
            return time_ensure(before=lambda: os.kill(app.json("ensure")["services"]["web"]["pid"], number))

        bare = statistics.median(measure_start_time([*SERVE, str(spare_port)], spare_port) for _ in range(10))
        cold = time_ensure(before=lambda: app.run("stop"))
        dead, frozen = time_recovery(signal.SIGKILL), time_recovery(signal.SIGSTOP)
        warm = time_ensure(runs=40, warmup=10)
        run(peers.pm2("start", SERVE[0], "--name", "web", "--", *SERVE[1:], spare_port), peers.env)
        pm2 = timed(peers.pm2("pid", "web"), env=peers.env, runs=20)
        wait_on = timed(peers.wait_on(f"http-get://127.0.0.1:{spare_port}"), env=peers.env)
        floor = timed([sys.executable, "-c", "pass"], runs=40)
    rows = [
        ("warm `ensure`", ms(warm), f"`pm2 pid` {ms(pm2)}", f"{warm / pm2:.2f}×", "0.2×"),
        ("", "", f"`wait-on` {ms(wait_on)}", f"{warm / wait_on:.2f}×", ""),
        ("", "", f"`python -c pass` {ms(floor)}", f"+{ms(warm - floor)}", ""),
        ("cold `ensure`, no tmux server", ms(cold), f"the bare command {ms(bare)}", f"+{ms(cold - bare)}", "+600 ms"),
        ("after SIGKILL", ms(dead), "", f"+{ms(dead - bare)}", "+1 s"),
        ("after SIGSTOP", ms(frozen), "", f"+{ms(frozen - bare)}", "+1 s"),
    ]
    print(table(("job", "devkit", "against", "result", "target"), rows))


if __name__ == "__main__":
    main()
