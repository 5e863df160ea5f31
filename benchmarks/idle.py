"""What devkit's own processes cost in an idle checkout: after heavy work, once its browser has closed."""

import tempfile
import time

import psutil

from benchmarks.peers import table
from devkit.core.processes import get_runner_run_path
from tests.support.sandbox import REPO, Sandbox, wait_until

MEASUREMENT_SECONDS = 20


def main():
    with tempfile.TemporaryDirectory() as directory, Sandbox(directory) as sandbox:
        app = sandbox.checkout(copy=REPO / "examples/django")
        matrix = [
            "/",
            "/orders",
            "--as",
            "admin@example.test",
            "--viewport",
            "mobile,3840x2160",
            "--scheme",
            "light,dark",
        ]
        shots = app.json("shot", *matrix, env={"DEVKIT_BROWSER_IDLE": "2"})["shots"]
        app.run("image", "diff", shots[2]["path"], shots[-1]["path"], status=1)
        app.run("preflight")
        daemon = psutil.Process(app.json("status")["own"]["devkit"]["pid"])
        wait_until(lambda: not daemon.children(), 900)
        runners = [each for each in sandbox.processes() if get_runner_run_path(each)]
        groups = {
            "the daemon and its pane's runner (target 100 MB)": [daemon, daemon.parent()],
            "a service's runner (target 12 MB)": [each for each in runners if each != daemon.parent()],
        }

        def get_cpu_seconds():
            return {name: sum(sum(each.cpu_times()[:2]) for each in group) for name, group in groups.items()}

        time.sleep(5)
        before = get_cpu_seconds()
        time.sleep(MEASUREMENT_SECONDS)
        rows = [
            (
                name,
                f"{sum(each.memory_info().rss for each in groups[name]) / 1e6:.1f} MB",
                f"{sum(each.memory_full_info().uss for each in groups[name]) / 1e6:.1f} MB",
                f"{used - before[name]:.2f} s",
            )
            for name, used in get_cpu_seconds().items()
        ]
    print(table(("process", "RSS", "private", f"CPU in {MEASUREMENT_SECONDS} s"), rows))


if __name__ == "__main__":
    main()
