"""Runs turns as DBOS workflows. DBOS queues them, limits their concurrency, cancels them and recovers them.

A turn is one step, which restarts from the thread's stored transcript. With a step for each tool call, DBOS would run
an interrupted call again.

Workflows run on DBOS's own event loop, and turns on the worker's. DBOS replaces the default executor of its loop, and
its queries are fastest in a few threads, whereas tools may block in hundreds.
"""

import asyncio
import contextvars
import logging
import sys
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta

from dbos import DBOS, StepOptions
from dbos import error as dbos_errors

from devkit.agents.threads.database import SHARED_QUEUE
from devkit.agents.threads.store import ThreadStore
from devkit.agents.threads.turn_queue import (
    APPLICATION_NAME,
    APPLICATION_VERSION,
    WORKFLOW_NAME,
    list_queue_names,
)

MAX_TURNS_PER_QUEUE = 1000
# Every worker polls it often and none is woken early, or one worker would take all of its turns.
_BALANCED_QUEUE = list_queue_names(SHARED_QUEUE)[0]
_FINISHED_WORKFLOW_RETENTION = timedelta(minutes=10)
# A turn stores its own failure in the thread, so it raises only when the database fails. It is retried until that ends.
_TURN_STEP: StepOptions = {
    "name": "turn",
    "preemptible": True,
    "retries_allowed": True,
    "max_attempts": sys.maxsize,
    "interval_seconds": 3,
    "backoff_rate": 1,
}


class TurnExecutor:
    """`run_turn` takes a thread's id and the sequence number of its last answered message."""

    def __init__(self, store: ThreadStore, run_turn: Callable[[str, int], Awaitable[None]]) -> None:
        self._store = store
        self._database = database = store.database
        self._run_turn = run_turn
        self._tasks: set[asyncio.Task[None]] = set()
        self._is_stopping = False
        self._queue_names = list_queue_names(database.checkout_id)
        if database.is_shared:
            self._queue_names += list_queue_names(SHARED_QUEUE)

    async def launch_dbos(self) -> None:
        """Start running turns on the current event loop, beginning with those that this checkout left pending."""
        await asyncio.to_thread(self._launch_in_thread, asyncio.get_running_loop())

    def _launch_in_thread(self, turn_loop: asyncio.AbstractEventLoop) -> None:
        async def run_step(thread_id: str, answered_seq: int) -> None:
            # In an empty context, or DBOS would treat the tasks that outlive a turn as part of its workflow.
            coroutine = self._supervise_turn(thread_id, answered_seq)
            await asyncio.wrap_future(contextvars.Context().run(asyncio.run_coroutine_threadsafe, coroutine, turn_loop))

        @DBOS.workflow(name=WORKFLOW_NAME, max_recovery_attempts=None)
        async def run_turn_workflow(thread_id: str, answered_seq: int, queue_name: str) -> None:
            if task := asyncio.current_task():  # it ends after DBOS has stored the workflow's outcome
                task.add_done_callback(
                    lambda _: self._database.executor.submit(self._wake_for_next_turn, thread_id, queue_name)
                )
            await DBOS.run_step_async(_TURN_STEP, run_step, thread_id, answered_seq)

        DBOS(
            config={
                "name": APPLICATION_NAME,
                "system_database_url": self._database.engine.url.render_as_string(),
                "system_database_engine": self._database.unflushed_engine,
                "application_version": APPLICATION_VERSION,
                "executor_id": self._database.checkout_id,
                "log_level": "ERROR",
                "use_listen_notify": False,
                "max_executor_threads": self._database.thread_count,
            }
        )
        DBOS.logger.addFilter(_is_not_cancellation)
        DBOS.listen_queues(self._queue_names)
        DBOS.launch()
        for name in self._queue_names:
            DBOS.register_queue(
                name,
                partition_concurrency=1,
                worker_concurrency=MAX_TURNS_PER_QUEUE,
                polling_interval_sec=self._get_polling_interval(name),
            )

    def _get_polling_interval(self, queue_name: str) -> float:
        """A sender notifies only the worker of its own checkout, so other workers depend on polling."""
        if not self._database.is_shared:
            return 1
        return 0.05 if queue_name == _BALANCED_QUEUE else 0.5

    def wake_queue(self, queue_name: str) -> None:
        if queue_name in self._queue_names and queue_name != _BALANCED_QUEUE:
            DBOS.wake_queue(queue_name)

    def _wake_for_next_turn(self, thread_id: str, queue_name: str) -> None:
        """A turn that was enqueued while the previous workflow held the thread's partition can start now."""
        if self._store.get_row(thread_id).state == "queued":
            self.wake_queue(queue_name)

    async def interrupt_turns(self) -> None:
        """Cancel the running turns and start no more. Their workflows stay pending, for DBOS to recover."""
        self._is_stopping = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _supervise_turn(self, thread_id: str, answered_seq: int) -> None:
        """Raises CancelledError only if DBOS or `interrupt_turns` cancelled it: that leaves the workflow pending."""
        if self._is_stopping:
            raise asyncio.CancelledError
        task = asyncio.current_task()
        assert task
        self._tasks.add(task)
        try:
            await self._run_turn(thread_id, answered_seq)
        except Exception as error:
            print(f"the turn of thread {thread_id} failed, and will be retried: {error}", flush=True)
            raise
        except asyncio.CancelledError:
            if task.cancelling():
                raise
            raise RuntimeError("the turn awaited a cancelled task") from None
        finally:
            self._tasks.discard(task)


def delete_finished_workflows() -> None:
    """Recent ones stay, because DBOS reads a cancelled workflow's row to interrupt its step."""
    cutoff = (datetime.now(UTC) - _FINISHED_WORKFLOW_RETENTION).isoformat()
    while finished := DBOS.list_workflows(
        name=WORKFLOW_NAME, completed_before=cutoff, limit=500, load_input=False, load_output=False
    ):
        DBOS.delete_workflows([workflow.workflow_id for workflow in finished])


def _is_not_cancellation(record: logging.LogRecord) -> bool:
    """DBOS logs every cancelled workflow as an error, with a traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], dbos_errors.DBOSAwaitedWorkflowCancelledError))
