"""Detects dead workers on a shared database. DBOS recovers a worker's workflows, but only when told that it is dead."""

import time

import sqlalchemy as sa
from dbos import DBOS
from sqlalchemy.dialects import postgresql

from devkit.agents.threads.database import SHARED_QUEUE, Database, workers
from devkit.agents.threads.turn_queue import list_queue_names

HEARTBEAT_INTERVAL_SECONDS = 1
HEARTBEAT_TIMEOUT_SECONDS = 10


class HeartbeatMonitor:
    def __init__(self, database: Database) -> None:
        self._database = database
        # When each (worker id, heartbeat) was first read, by this machine's clock: the clocks of machines differ.
        self._first_seen: dict[tuple[str, float | None], float] = {}

    def write_heartbeat(self, is_alive: bool = True) -> None:
        """With `is_alive` false, the other workers recover this one's turns without waiting for the timeout."""
        values = {"heartbeat": time.time() if is_alive else None}
        insert = postgresql.insert(workers).values(id=self._database.checkout_id, **values)
        with self._database.begin_write() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=[workers.c.id], set_=values))

    def check_workers(self) -> None:
        """Write this worker's heartbeat, and recover the turns of each worker whose heartbeat has stopped."""
        previous, self._first_seen = self._first_seen, {}  # a database outage restarts every timeout
        self.write_heartbeat()
        with self._database.begin_read() as connection:
            rows = connection.execute(workers.select().where(workers.c.id != self._database.checkout_id)).all()
        now = time.monotonic()
        self._first_seen = {(row.id, row.heartbeat): previous.get((row.id, row.heartbeat), now) for row in rows}
        dead_ids = [
            worker_id
            for (worker_id, heartbeat), first_seen in self._first_seen.items()
            if heartbeat is None or now > first_seen + HEARTBEAT_TIMEOUT_SECONDS
        ]
        if dead_ids:
            self._recover_turns(dead_ids)

    def _recover_turns(self, worker_ids: list[str]) -> None:
        """Only those of the shared queues: a worker that was merely suspended continues the turns of its checkout."""
        lock_rows = sa.select(workers.c.id).where(workers.c.id.in_(worker_ids)).with_for_update(skip_locked=True)
        with self._database.begin_write() as connection:
            # The row locks keep two surviving workers from resuming the same workflow twice.
            if locked_ids := list(connection.scalars(lock_rows)):
                orphans = DBOS.list_workflows(
                    executor_id=locked_ids,
                    queue_name=list_queue_names(SHARED_QUEUE),
                    status="PENDING",
                    load_input=False,
                    load_output=False,
                )
                if orphans:
                    DBOS.resume_workflows([workflow.workflow_id for workflow in orphans])
