"""A turn's writes, each checked against a fencing token in the thread's row.

DBOS checks ownership only for its own checkpoints, and interrupts a cancelled step up to a second late. The token
keeps a cancelled or superseded execution from adding to the thread, and so from starting another tool call.
"""

import socket
import uuid
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from devkit.agents.threads.database import Database, Row, history, images, threads
from devkit.agents.threads.records import Entry
from devkit.agents.threads.store import ThreadStore, append_entries, lock_thread, read_entries
from devkit.agents.threads.turn_queue import build_workflow_id

_SELECT_HISTORY = sa.select(history.c.messages).where(history.c.thread == sa.bindparam("thread")).order_by(history.c.id)
_INSERT_HISTORY = history.insert()


class StaleTokenError(BaseException):
    """Not an Exception, so that nothing passes it to the model as a tool error."""


@dataclass
class TurnWriter:
    store: ThreadStore
    row: Row  # as it was before this execution started
    token: str
    history: Sequence[bytes]
    new_entries: list[Entry]  # all entries after the last message that `history` holds

    def write_entries(
        self,
        entries: Sequence[Entry],
        messages: bytes = b"",
        image_rows: Sequence[dict[str, object]] = (),
        is_final: bool = False,
    ) -> None:
        """Add `entries` to the transcript and `messages` to the model's history, in one transaction."""
        last_seq = self.row.mail
        with self.store.database.begin_write() as connection:
            row = lock_thread(connection, self.row.id)
            if row is None or row.lease != self.token:
                raise StaleTokenError
            if messages:
                connection.execute(_INSERT_HISTORY, {"thread": row.id, "messages": messages})
            if image_rows:
                connection.execute(images.insert(), image_rows)
            taken = last_seq if messages else row.taken
            if not is_final:
                append_entries(connection, row, entries, taken=taken)
                return
            state = "error" if entries[-1].kind == "error" else "idle"
            if row.mail > last_seq:
                state = "queued"
                self.store.turn_queue.enqueue_turn(connection, row, last_seq)
            columns = {"taken": taken, "answered": last_seq, "state": state, "lease": None, "attempts": 0}
            append_entries(connection, row, entries, last_seq, **columns)


def get_worker_name(database: Database) -> str:
    return f"{socket.gethostname()}:{database.checkout_id[:8]}"


def start_turn(store: ThreadStore, thread_id: str, answered_seq: int) -> TurnWriter | None:
    """Issue a new token for the turn after `answered_seq`. None if that turn has ended, or is another worker's now."""
    with store.database.begin_write(durable=False) as connection:
        row = lock_thread(connection, thread_id)
        if row is None or row.answered != answered_seq or (row.lease and not _is_executor(store, row)):
            return None
        token, worker_name = uuid.uuid4().hex, get_worker_name(store.database)
        append_entries(connection, row, [], lease=token, worker=worker_name, state="running", attempts=row.attempts + 1)
        stored_history = connection.scalars(_SELECT_HISTORY, {"thread": thread_id}).all() if row.taken else []
        return TurnWriter(store, row, token, stored_history, read_entries(connection, thread_id, row.taken))


def _is_executor(store: ThreadStore, row: Row) -> bool:
    """False if this worker stalled after dequeuing the turn, and DBOS has since assigned it to another."""
    return bool(
        store.turn_queue.dbos.list_workflows(
            workflow_ids=[build_workflow_id(row.id, row.answered)],
            executor_id=store.database.checkout_id,
            status="PENDING",
            load_input=False,
            load_output=False,
        )
    )


def requeue_interrupted_turns(database: Database) -> None:
    """For an orderly stop, which does not count as a failed attempt. Their workflows stay pending for recovery."""
    is_ours = sa.and_(threads.c.state == "running", threads.c.worker == get_worker_name(database))
    with database.begin_write() as connection:
        connection.execute(threads.update().where(is_ours).values(state="queued", lease=None, attempts=0))
