"""Runs a function for each service in parallel, each after the services that it needs."""

import graphlib
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait

from devkit.project import Project
from devkit.project.config import DAEMON_NAME


def map_in_dependency_order[T](
    project: Project, names: Sequence[str], function: Callable[[str, Mapping[str, T], threading.Event], T]
) -> dict[str, T]:
    """Return `function(name, dependency_results, stop_event)` for each of `names`, and then for the daemon.

    `names` must include their dependencies. `stop_event` is set when a call raises or the caller cancels.
    """
    dependencies: dict[str, list[str]] = {DAEMON_NAME: []}  # first, as it takes the longest to start
    dependencies |= {name: project.config.services[name].needs for name in names}
    futures: dict[str, Future[T]] = {}
    stop_event = threading.Event()

    def call_function(name: str) -> T:
        return function(name, {each: futures[each].result() for each in dependencies[name]}, stop_event)

    with ThreadPoolExecutor(len(dependencies)) as pool:
        try:
            for name in graphlib.TopologicalSorter(dependencies).static_order():
                futures[name] = pool.submit(call_function, name)
            with project.context.cancellation.interrupt_with(stop_event.set):
                wait(futures.values(), return_when=FIRST_EXCEPTION)
            for future in futures.values():
                if future.done():
                    future.result()
            return {name: futures[name].result() for name in (*names, DAEMON_NAME)}
        finally:
            stop_event.set()
