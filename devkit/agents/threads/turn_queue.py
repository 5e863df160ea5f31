"""Turns as DBOS workflows: their ids, their queues, and how to enqueue and cancel them from any process.

An active thread has exactly one unfinished workflow, whose id follows from the thread's row. Each queue is
partitioned by thread. Each depth has its own queues, so that parents waiting for subagents cannot use up their slots.
"""

from functools import cached_property

import sqlalchemy as sa
lazy from dbos import DBOSClient

from devkit.agents.threads.database import SCHEMA_VERSION, Database, Row
from devkit.agents.threads.records import MAX_DEPTH, decode_spec

APPLICATION_NAME = "devkit"
APPLICATION_VERSION = str(SCHEMA_VERSION)
WORKFLOW_NAME = "run_turn"


def list_queue_names(queue_prefix: str) -> list[str]:
    """The queues of `queue_prefix`, a checkout id or `SHARED_QUEUE`, indexed by depth."""
    return [f"{queue_prefix}:{depth}" for depth in range(MAX_DEPTH + 1)]


def build_workflow_id(thread_id: str, answered_seq: int) -> str:
    """The id of the turn that answers the messages after `answered_seq`."""
    return f"{thread_id}:{answered_seq}"


class TurnQueue:
    def __init__(self, database: Database) -> None:
        self._database = database

    @cached_property
    def dbos(self) -> DBOSClient:
        return DBOSClient(
            system_database_engine=self._database.engine,
            application_name=APPLICATION_NAME,
            lazy=True,
            retry_connection_errors=False,
        )

    def preload_dbos(self) -> None:
        """Import DBOS now, which is slow, rather than inside a transaction."""
        self.dbos  # noqa: B018

    def enqueue_turn(self, connection: sa.Connection, row: Row, answered_seq: int) -> str:
        """Enqueue the turn after `answered_seq` in the transaction of `connection`, and return the queue's name."""
        queue_name = list_queue_names(row.queue)[decode_spec(row.plan).depth]
        self.dbos.enqueue_in_transaction(
            connection,
            {
                "workflow_name": WORKFLOW_NAME,
                "workflow_id": build_workflow_id(row.id, answered_seq),
                "queue_name": queue_name,
                "queue_partition_key": row.id,
                "app_version": APPLICATION_VERSION,
            },
            row.id,
            answered_seq,
            queue_name,
        )
        return queue_name

    def cancel_turns(self, rows: list[Row]) -> None:
        """Cancel the workflow of each of `rows`. DBOS interrupts one that is running, on any worker."""
        if rows:
            with self._database.translate_errors():
                self.dbos.cancel_workflows([build_workflow_id(row.id, row.answered) for row in rows])
