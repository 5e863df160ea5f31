"""Seeded random faults over several checkouts. After each, ensure must give the right verdict and leave one server.

python -m benchmarks.chaos [FAULTS [CHECKOUTS [SEED]]]
"""

import collections
import json
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

import psutil

from devkit.core.processes import get_runner_run_path
from tests.support.sandbox import Sandbox, is_alive, wait_until
from tests.support.service_projects import (
    create_project,
    fetch_server_info,
    fetch_text,
    format_service_table,
    list_live_pids,
    run_foreign_server,
)

ANY_ACTION = {"started", "restarted", "reused"}


@dataclass
class ChaosState:
    sandbox: Sandbox
    random: random.Random
    exit_stack: ExitStack
    apps: list = field(default_factory=list)
    expected: dict = field(default_factory=dict)  # the verdicts that are right for each checkout's next ensure
    foreign_servers: list = field(default_factory=list)
    problems: list = field(default_factory=list)
    counts: collections.Counter = field(default_factory=collections.Counter)


def get_server_process(app):
    return psutil.Process(app.last["services"]["web"]["pid"])


def get_daemon_pid(app):
    return app.json("status")["own"]["devkit"]["pid"]


def do_nothing(state, app):
    return {"reused"}


def kill_server(state, app):
    get_server_process(app).kill()
    return {"restarted"}


def freeze_server(state, app):
    get_server_process(app).suspend()
    return {"restarted"}


def wedge_server(state, app):
    fetch_text(f"{app.last['url']}/be/{state.random.choice(['silent', 'drip'])}")
    return {"restarted"}


def kill_runner(state, app):
    next(each for each in get_server_process(app).parents() if get_runner_run_path(each)).kill()
    return {"restarted"}


def kill_daemon(state, app):
    os.kill(get_daemon_pid(app), state.random.choice([signal.SIGKILL, signal.SIGSTOP]))
    return {"reused"}


def kill_window(state, app):
    runner = next(each for each in get_server_process(app).parents() if get_runner_run_path(each))
    state.sandbox.tmux("kill-window", "-t", runner.environ()["TMUX_PANE"])
    return {"restarted"}


def kill_tmux(state, app):
    pid = int(state.sandbox.tmux("display-message", "-p", "#{pid}"))
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not is_alive(pid))
    state.expected = {other: {"restarted"} for other in state.apps}
    return {"restarted"}


def kill_ensure(state, app):
    with app.spawn("restart") as call:
        time.sleep(state.random.uniform(0.1, 0.7))  # the moment of the kill is the fault
        call.kill()
    return ANY_ACTION


def change_env(state, app):
    with (app.root / ".env.local").open("a") as file:
        file.write(line := f"N={state.random.random()}\n")
    app.env_file += line
    return {"restarted"}


def damage_state(state, app):
    state_directory = next(
        file.parent for file in state.sandbox.home.glob("checkouts/*/root") if file.read_text() == str(app.root)
    )
    file = state.random.choice(
        [
            state_directory / "lease.json",
            *sorted(state_directory.glob("runs/*/record.json")),
            app.root / ".amp/dev-ports.json",
        ]
    )
    file.write_bytes(file.read_bytes()[: state.random.randrange(20)])
    return {"restarted", "reused"}


def take_port(state, app):
    """A foreign process takes the service's port or the proxy's while the checkout is stopped."""
    app.run("stop")
    port = state.random.choice(app.last["ports"])
    if len(state.foreign_servers) > 3:
        state.foreign_servers.pop(0).close()
    state.foreign_servers.append(holder := state.exit_stack.enter_context(ExitStack()))
    holder.enter_context(run_foreign_server(state.sandbox.directory, port, state.random.choice(["127.0.0.1", "::1"])))
    return {"started"}


def move_checkout(state, app):
    app.root = app.root.rename(app.root.with_name(f"moved-{state.random.getrandbits(32):x}"))
    return {"restarted"}


def delete_amp(state, app):
    shutil.rmtree(app.root / ".amp")
    return {"reused"}


FAULTS = [
    do_nothing, kill_server, freeze_server, wedge_server, kill_runner, kill_daemon, kill_window, kill_tmux,
    kill_ensure, change_env, damage_state, take_port, move_checkout, delete_amp,
]  # fmt: skip


def check_ensure(state, app, expected, step):
    done = app.run("ensure", "--json", status=None)
    app.last = json.loads(done.stdout)
    if not app.last["ok"]:
        raise AssertionError(f"{step}: {app.last['error']}\n{app.log()[-2000:]}")
    web, answer = app.last["services"]["web"], fetch_server_info(app.last["url"])
    app.env_file = getattr(app, "env_file", None) or (app.root / ".env.local").read_text()
    live_pids = list_live_pids(app)
    app.write("starts", "".join(f"{pid}\n" for pid in live_pids))  # in a long run, old pids come round again
    found = {
        f"wrong verdict {web['action']} ({web['reason']})": web["action"] not in expected,
        "another checkout answered": answer["cwd"] != str(app.root),
        f"servers {live_pids} are running, not just {web['pid']}": live_pids != [web["pid"]]
        or answer["pid"] != web["pid"],
        ".env.local changed": (app.root / ".env.local").read_text() != app.env_file,
        "the ports file is wrong": json.loads((app.root / ".amp/dev-ports.json").read_text())["url"] != app.last["url"],
    }
    state.problems += [f"{step}: {problem}" for problem, is_present in found.items() if is_present]


def run(sandbox, faults, checkouts, seed):
    """A foreign process that was signalled fails the run as it is closed."""
    with ExitStack() as exit_stack:
        state = ChaosState(sandbox, random.Random(seed), exit_stack)
        config = ('secrets = ["SESSION_SECRET"]', format_service_table(wedge_timeout=1.5))
        state.apps = [create_project(sandbox, *config, name=f"{number}/app") for number in range(checkouts)]
        for app in state.apps:
            check_ensure(state, app, {"started"}, "first start")
        remaining_faults = []
        for number in range(faults):
            remaining_faults = remaining_faults or state.random.sample(FAULTS, len(FAULTS))
            fault, app = remaining_faults.pop(), state.random.choice(state.apps)
            if app in state.expected:
                check_ensure(state, app, state.expected.pop(app), f"before fault {number}")
            expected = fault(state, app)
            state.expected.pop(app, None)
            check_ensure(state, app, expected, f"fault {number}, {fault.__name__}")
            state.counts[fault.__name__] += 1
        state.apps[0].run("stop", "--all")
    with suppress(AssertionError):
        wait_until(lambda: not sandbox.processes(), 5)
    state.problems += [f"leaked {each.cmdline()}" for each in sandbox.processes()]
    return state


def main(faults=500, checkouts=5, seed=2027):
    with tempfile.TemporaryDirectory() as directory, Sandbox(directory) as sandbox:
        state = run(sandbox, faults, checkouts, seed)
    print(*state.problems, sep="\n")
    print(
        f"{state.counts.total()} faults of {len(state.counts)} kinds over {checkouts} checkouts, seed {seed}:", end=" "
    )
    print(f"{len(state.problems)} wrong verdicts, duplicates or leaks")
    return bool(state.problems)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
