"""Many threads against a model that takes one second, and the store with many agents.

python -m benchmarks.agents
"""

import asyncio
import contextlib
import multiprocessing
import statistics
import tempfile
import time

from devkit.agents import Kit
from devkit.agents.definitions.manage import put_agent
from tests.support.sandbox import Sandbox
from tests.support.scripted_model import ScriptedModel

TURN_SECONDS = 1.0
ROUNDS = 5


def serve_model(pipe):
    """In a process of its own, so that it does not share an interpreter lock with what is measured."""
    with ScriptedModel() as model:
        model.add_script("work", lambda request: [time.sleep(TURN_SECONDS), model.requests.clear(), "done"][2])
        pipe.send(model.env)
        pipe.recv()


@contextlib.contextmanager
def start_slow_model():
    parent_pipe, child_pipe = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=serve_model, args=(child_pipe,))
    process.start()
    try:
        yield parent_pipe.recv()
    finally:
        parent_pipe.send("stop")
        process.join()


async def time_concurrent_runs(agent, count):
    started_at = time.perf_counter()
    answers = await asyncio.gather(*(agent.run(f"work {number}") for number in range(count)))
    assert [answer.text for answer in answers] == ["done"] * count
    return time.perf_counter() - started_at


async def time_append(agent):
    thread = await agent.create_thread()
    started_at = time.perf_counter()
    await thread.append_user_message("work")
    duration = time.perf_counter() - started_at
    await thread.wait_for_response()
    return duration


async def measure_threads():
    agent = Kit().create_agent("worker", instructions="Work.")
    cold = await time_concurrent_runs(agent, 1)
    one, some, many = [
        statistics.median([await time_concurrent_runs(agent, n) for _ in range(ROUNDS)]) for n in (1, 25, 250)
    ]
    appended = statistics.median([await time_append(agent) for _ in range(ROUNDS)])
    return [
        ("first thread, worker not yet running", cold, "", ""),
        ("1 thread", one, "", ""),
        ("25 threads at once", some, f"{some / one:.2f}× one thread", "≤ 1.5×"),
        ("250 threads at once", many, f"{many / some:.2f}× 25 threads", "≤ 10×"),
        ("`append_user_message`", appended, f"{appended / TURN_SECONDS:.3f}× the turn", "< 0.1×"),
    ]


def time_command(app, *args, **options):
    def time_once():
        started_at = time.perf_counter()
        app.run(*args, **options)
        return time.perf_counter() - started_at

    return statistics.median(time_once() for _ in range(11))


def measure_saved_agents(app):
    def save_agents(numbers):
        for number in numbers:
            put_agent(
                f"agent-{number}", {"label": "Agent", "description": "One of many", "instructions": "Work. " * 500}
            )

    save_agents([0])
    version, few = time_command(app, "--version"), time_command(app, "agents", "list")
    save_agents(range(1, 500))
    many = time_command(app, "agents", "list")
    imports = app.run("status", env={"PYTHONPROFILEIMPORTTIME": "1"}, status=None).stderr
    return [
        ("`devkit --version`", version, f"other commands import {imports.count(' devkit.agents')} agent modules", "0"),
        ("`agents list`, 1 agent", few, "", ""),
        ("`agents list`, 500 agents", many, f"{(many - few) / 499 * 1000:.2f} ms an agent", ""),
        ("`agents get`, 500 agents", time_command(app, "agents", "get", "agent-250"), "", ""),
        ("`agents export --to claude`, 500 agents", time_command(app, "agents", "export", "--to", "claude"), "", ""),
    ]


def main():
    with tempfile.TemporaryDirectory() as directory, Sandbox(directory) as sandbox, start_slow_model() as env:
        app = sandbox.checkout()
        with app.acting(env):
            rows = asyncio.run(measure_threads()) + measure_saved_agents(app)
    print("| job | median | comparison | target |\n|---|---|---|---|")
    for job, seconds, comparison, target in rows:
        print(f"| {job} | {seconds * 1000:,.0f} ms | {comparison} | {target} |")


if __name__ == "__main__":
    main()
