"""Migrates a database of an earlier `SCHEMA_VERSION`.

A worker does this as it starts. Other processes leave it alone, because the earlier worker may still be running turns.
"""

import sqlalchemy as sa

from devkit.agents.threads.database import SCHEMA_VERSION, SHARED_QUEUE, Database, formats, threads, workers
from devkit.agents.threads.records import ACTIVE_STATES
from devkit.agents.threads.turn_queue import TurnQueue

_VERSION_1_WORKFLOW_NAME = "thread_has_mail"


def migrate_database(database: Database, turn_queue: TurnQueue) -> None:
    """Version 1 had a heartbeat for each thread, and workflows that only signalled new messages."""
    with database.begin_write() as connection:
        # The UPDATE comes first: it opens SQLite's transaction, and lets only one of several workers continue.
        if not connection.execute(
            formats.update().where(formats.c.version == 1).values(version=SCHEMA_VERSION)
        ).rowcount:
            return
        # This also fails every write of a version 1 worker that still runs on another machine.
        connection.execute(sa.text(f"ALTER TABLE {threads.name} DROP COLUMN beat"))
        workers.create(connection)
        requeue = threads.update().where(threads.c.state.in_(ACTIVE_STATES)).values(state="queued", lease=None)
        for row in connection.execute(requeue.returning(threads)).all():
            turn_queue.enqueue_turn(connection, row, row.answered)
    dbos = turn_queue.dbos
    while obsolete := dbos.list_workflows(
        name=_VERSION_1_WORKFLOW_NAME, limit=500, load_input=False, load_output=False
    ):
        dbos.delete_workflows([workflow.workflow_id for workflow in obsolete])
    for queue_name in (database.checkout_id, SHARED_QUEUE):
        dbos.delete_queue(queue_name)
