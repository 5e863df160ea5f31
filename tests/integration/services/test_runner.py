"""The runner, from a service's output to the log."""

import re
import shlex
import subprocess
import sys

import psutil

from devkit.core import processes
from devkit.core.log import reader
from devkit.core.log.writer import MAX_BYTES, MAX_LINE_LENGTH
from tests.support.sandbox import REPO, wait_until
from tests.support.service_projects import create_project, format_service_table


def python_service(code):
    script = f"import os, signal, sys\n{code}\nsignal.pause()"
    return format_service_table(
        "job", command=f"{shlex.quote(sys.executable)} -c {shlex.quote(script)}", health="process"
    )


def test_lines_arrive_at_once_tagged_plain_and_masked(sandbox):
    code = r"""
print("unflushed", sys.stdout.isatty())
print("\x1b[32mgreen\x1b[0m\x1b]0;title\x07")
print("10%\r50%\rdone")
print(os.environ["S"], os.environ["GH_TOKEN"], "postgres://u:p@ss@h/db", os.environ["PEM_KEY"])
os.write(1, b"bad \xff\xfe bytes\n")
os.write(1, b"prompt> " + os.environ["S"][:20].encode())
"""
    files = {".env.local": 'PEM_KEY="first-line-of-key\nsecond-line-of-key"\n'}
    app = create_project(sandbox, 'secrets = ["S"]', python_service(code), files=files)
    app.run("ensure", env={"GH_TOKEN": "from-the-shell"})
    wait_until(lambda: "prompt>" in app.log())
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]{12}Z \[\w+\] .+", line) for line in app.log().splitlines())
    texts = [line["text"] for line in app.json("logs", "--tag", "job")["lines"]]
    assert texts[:3] == ["unflushed True", "green", "done"]
    assert texts[3:] == ["*** *** postgres://u:***@h/db ***", "***", "bad \ufffd\ufffd bytes", "prompt> "]
    wait_until(lambda: "*** *** postgres" in sandbox.tmux("capture-pane", "-p", "-t", "=dev:=app/job"))
    sandbox.tmux("send-keys", "-t", "=dev:=app/job", "C-c")
    wait_until(lambda: "KeyboardInterrupt" in app.log())


def test_a_flood_neither_stalls_nor_grows_memory_or_the_log(sandbox):
    code = r"""
for _ in range(1000):
    sys.stdout.write(("x" * 99 + "\n") * 1000)
print("y" * 10_000_000)
print("the end")
"""
    app = create_project(sandbox, python_service(code))
    runner = psutil.Process(app.json("ensure")["services"]["job"]["pid"]).parent()
    sizes = []

    def sample_until_last_line():
        sizes.append(runner.memory_info().rss)
        return "[job] the end" in reader.read_text(app.root / ".amp/in/server.log", max_bytes=100)[0]

    wait_until(sample_until_last_line, 120)
    assert max(sizes) < 20_000_000
    assert all(file.stat().st_size <= MAX_BYTES for file in (app.root / ".amp/in").iterdir())
    assert sorted(file.name for file in (app.root / ".amp/in").iterdir()) == ["server.log", "server.log.1"]
    assert app.json("logs", "-n", "2")["lines"][0]["text"] == "y" * MAX_LINE_LENGTH + " [cut]"


def test_the_runner_imports_only_the_standard_library():
    code = f"import sys; sys.path.append({str(REPO)!r}); import devkit.services.runner_loop; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, *processes.RUNNER_FLAGS, "-c", code], text=True).split()
    assert {name.partition(".")[0] for name in modules} - sys.stdlib_module_names == {"__main__", "devkit"}
    assert not {"typing", "contextlib", "pathlib", "threading"} & set(modules)  # each costs memory in every runner
