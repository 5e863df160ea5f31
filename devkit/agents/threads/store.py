"""The operations on threads that any process may perform: create, append a message, cancel and read.

A message and its turn's workflow are stored in one transaction, under the thread's row lock, which also assigns the
message's sequence number.
"""

import json
import time
import uuid
from collections.abc import Callable, Collection, Sequence
from typing import Any

import msgspec
import sqlalchemy as sa

from devkit.agents.threads.database import SHARED_QUEUE, Database, Row, agent_messages, entries, images, threads
from devkit.agents.threads.records import ACTIVE_STATES, Entry, ThreadSpec, ThreadSummary
from devkit.agents.threads.sender_env import LATEST
from devkit.agents.threads.turn_queue import TurnQueue
from devkit.core.errors import ProjectError, UsageError, find_closest_match

MAX_MESSAGES_PER_FAMILY = 200
MAX_MESSAGES_PER_ROUTE = 20
MAX_MESSAGE_LENGTH = 2_000_000

_HAS_THREAD_ID = threads.c.id == sa.bindparam("thread")
_SELECT_SUMMARIES = sa.select(*(threads.c[name] for name in ThreadSummary.__struct_fields__))
_SELECT_THREAD = threads.select().where(_HAS_THREAD_ID)
_UPDATE_THREAD = threads.update().where(_HAS_THREAD_ID)
_LOCK_THREAD = _UPDATE_THREAD.values(updated=sa.bindparam("now")).returning(threads)
_SELECT_ENTRIES = (
    sa.select(entries.c.body)
    .where(entries.c.thread == sa.bindparam("thread"), entries.c.seq > sa.bindparam("after"))
    .order_by(entries.c.seq)
)
_SELECT_FINAL_ENTRY = _SELECT_ENTRIES.where(entries.c.ends >= sa.bindparam("after")).limit(1)
_SELECT_ANSWERED = sa.select(threads.c.id, threads.c.answered).where(
    threads.c.id.in_(sa.bindparam("ids", expanding=True))
)
_SELECT_ACTIVE_ENVS = (
    sa.select(threads.c.env)
    .where(threads.c.family.in_(sa.select(threads.c.family).where(threads.c.state.in_(ACTIVE_STATES)).correlate(None)))
    .distinct()
)
_HAS_MESSAGE = sa.exists().where(entries.c.thread == threads.c.id, ~entries.c.body.startswith('{"kind":"tool'))
_RESET_MESSAGE_COUNT = agent_messages.delete().where(agent_messages.c.family == sa.bindparam("family_id"))
_INSERT_THREAD = threads.insert()
_INSERT_ENTRY = entries.insert()


def lock_thread(connection: sa.Connection, thread_id: str) -> Row | None:
    return connection.execute(_LOCK_THREAD, {"thread": thread_id, "now": time.time()}).first()


def append_entries(
    connection: sa.Connection, row: Row, new_entries: Sequence[Entry], ends: int | None = None, **columns: Any
) -> None:
    """Add `new_entries` to the locked `row` and set its `columns`.

    With `ends`, the last entry is the final entry of the turn that answers the messages up to that number.
    """
    for seq, entry in enumerate(new_entries, row.seq + 1):
        entry.seq, entry.at, entry.text = seq, time.time(), entry.text.encode(errors="replace").decode()
        body = msgspec.json.encode(entry).decode()
        entry_ends = ends if entry is new_entries[-1] else None
        connection.execute(_INSERT_ENTRY, {"thread": row.id, "seq": seq, "ends": entry_ends, "body": body})
    connection.execute(_UPDATE_THREAD, {"thread": row.id, "seq": row.seq + len(new_entries), **columns})


def read_entries(connection: sa.Connection, thread_id: str, after: int) -> list[Entry]:
    bodies = connection.scalars(_SELECT_ENTRIES, {"thread": thread_id, "after": after})
    return [msgspec.json.decode(body, type=Entry) for body in bodies]


def validate_message(text: str) -> None:
    if not isinstance(text, str) or not text.strip():
        raise UsageError("bad-message", "the message is empty, or is not text", "give it some text")
    if len(text) > MAX_MESSAGE_LENGTH:
        raise UsageError(
            "bad-message",
            f"the message has over {MAX_MESSAGE_LENGTH:,} characters",
            "put the text in a file and name the file",
        )


class ThreadStore:
    def __init__(self, database: Database, mask: Callable[[str], str]) -> None:
        self.database = database
        self.turn_queue = TurnQueue(database)
        self._mask = mask

    def create_thread(self, spec: ThreadSpec, parent: Row | None, starter: Row | None, *, durable: bool = True) -> str:
        """Return the new thread's id. `starter` is the thread whose model requested it."""
        thread_id, agent, checkout_id = f"T-{uuid.uuid4().hex[:12]}", spec.agent, self.database.checkout_id
        relative = starter or parent
        values = {
            "id": thread_id,
            "key": agent.key,
            "label": agent.definition.label,
            "color": agent.definition.color,
            "title": "",
            "state": "idle",
            "created": time.time(),
            "updated": time.time(),
            "parent": parent.id if parent else None,
            "family": relative.family if relative else thread_id,
            "origin": starter.origin if starter else checkout_id,
            "queue": SHARED_QUEUE if self.database.is_shared and spec.is_portable else checkout_id,
            "plan": msgspec.json.encode(spec).decode(),
        }
        with self.database.begin_write(durable=durable) as connection:
            if starter:
                _check_message_limits(connection, starter.family, "")
            connection.execute(_INSERT_THREAD, values)
        return thread_id

    def append_message(
        self, thread_id: str, text: str, env_name: str | None, sender: Row | None = None
    ) -> tuple[int, str | None]:
        """Return the message's sequence number and, if it enqueued a turn, the name of the queue."""
        validate_message(text)
        entry = Entry("user", text, sender=sender.id if sender else None)
        with self.database.begin_write() as connection:
            row = lock_thread(connection, _sanitize_text(thread_id))
            if row is None:
                raise _build_unknown_thread_error(connection, thread_id)
            if sender:
                _check_message_limits(connection, sender.family, route := f"{sender.id}>{row.id}")
                connection.execute(agent_messages.insert(), {"family": sender.family, "route": route})
            else:
                connection.execute(_RESET_MESSAGE_COUNT, {"family_id": row.family})
            is_active = row.state in ACTIVE_STATES
            append_entries(
                connection,
                row,
                [entry],
                mail=row.seq + 1,
                title=row.title or _sanitize_text(" ".join(self._mask(text[:10_000]).split())[:80]),
                state=row.state if is_active else "queued",
                env=row.env if sender and row.env else env_name,
            )
            # An active thread's turn either includes this message, or enqueues the next turn as it ends.
            queue_name = None if is_active else self.turn_queue.enqueue_turn(connection, row, row.answered)
        return entry.seq, queue_name

    def cancel_thread(self, thread_id: str) -> list[str]:
        """End the turns of `thread_id` and its descendants, and return the ids of those that were active."""
        cancelled, pending_ids = [], [self.get_row(thread_id).id]
        while pending_ids:
            with self.database.begin_write() as connection:
                current_id = pending_ids.pop()
                row = lock_thread(connection, current_id)
                if row and row.state in ACTIVE_STATES:
                    final_entry = Entry("cancelled", "the turn was cancelled", ok=False)
                    columns = {"answered": row.mail, "state": "cancelled", "lease": None, "attempts": 0}
                    append_entries(connection, row, [final_entry], row.mail, **columns)
                    cancelled.append(row)
                pending_ids += connection.scalars(sa.select(threads.c.id).where(threads.c.parent == current_id))
        self.turn_queue.cancel_turns(cancelled)
        return [row.id for row in cancelled]

    def get_row(self, thread_id: str) -> Row:
        with self.database.begin_read() as connection:
            if row := connection.execute(_SELECT_THREAD, {"thread": _sanitize_text(thread_id)}).first():
                return row
            raise _build_unknown_thread_error(connection, thread_id)

    def get_thread(self, thread_id: str) -> ThreadSummary:
        return msgspec.convert(self.get_row(thread_id), ThreadSummary, from_attributes=True)

    def list_threads(self, limit: int = 200, query: str = "", origin: str | None = None) -> list[ThreadSummary]:
        """The latest first. Each word of `query` must occur in the thread's id, agent or messages."""
        statement = _SELECT_SUMMARIES.order_by(threads.c.updated.desc()).limit(limit)
        if origin:
            statement = statement.where(threads.c.origin == origin)
        for word in _sanitize_text(query).split()[:20]:
            escaped_word = json.dumps(word, ensure_ascii=False)[1:-1]
            in_messages = _HAS_MESSAGE.where(entries.c.body.icontains(escaped_word, autoescape=True))
            in_columns = (threads.c[name].icontains(word, autoescape=True) for name in ("id", "key", "label"))
            statement = statement.where(sa.or_(*in_columns, in_messages))
        with self.database.begin_read() as connection:
            return [ThreadSummary(*row) for row in connection.execute(statement)]

    def list_entries(self, thread_id: str, after: int = 0) -> list[Entry]:
        """The worker masks what it writes. A user's message is stored verbatim, for the model, and masked here."""
        with self.database.begin_read() as connection:
            stored = read_entries(connection, _sanitize_text(thread_id), after)
        return [
            msgspec.structs.replace(entry, text=self._mask(entry.text)) if entry.kind == "user" else entry
            for entry in stored
        ]

    def get_image(self, image_id: str) -> tuple[str, bytes] | None:
        with self.database.begin_read() as connection:
            row = connection.execute(images.select().where(images.c.id == _sanitize_text(image_id))).first()
        return (row.media_type, row.data) if row else None

    def get_final_entries(self, messages: Collection[tuple[str, int]]) -> dict[tuple[str, int], Entry]:
        """For each (thread id, sequence number) of `messages` whose turn has ended, that turn's final entry."""
        with self.database.begin_read() as connection:
            thread_ids = list({thread_id for thread_id, _ in messages})
            answered_seqs = dict(connection.execute(_SELECT_ANSWERED, {"ids": thread_ids}).all())
            return {
                (thread_id, seq): msgspec.json.decode(
                    connection.execute(_SELECT_FINAL_ENTRY, {"thread": thread_id, "after": seq}).scalar_one(),
                    type=Entry,
                )
                for thread_id, seq in messages
                if answered_seqs.get(thread_id, 0) >= seq
            }

    def list_required_envs(self) -> set[str]:
        """The names of the environments that a restarted worker would need.

        An active thread can wake any thread of its family. On a shared database, another machine can send at any time.
        """
        with self.database.begin_read() as connection:
            names = {name or LATEST for name in connection.scalars(_SELECT_ACTIVE_ENVS)}
        return names | {LATEST} if names or self.database.is_shared else names


def _build_unknown_thread_error(connection: sa.Connection, thread_id: str) -> UsageError:
    recent_ids = connection.scalars(sa.select(threads.c.id).order_by(threads.c.updated.desc()).limit(200))
    closest = find_closest_match(str(thread_id), recent_ids)
    return UsageError(
        "unknown-thread",
        f"there is no thread {str(thread_id)[:60]!r} here" + (f"; the closest is {closest}" if closest else ""),
        "devkit threads list, in the checkout where it began",
    )


def _sanitize_text(text: str) -> str:
    """`text` without the characters that PostgreSQL's text type rejects."""
    return "".join(character for character in str(text)[:1000] if character.isprintable())


def _check_message_limits(connection: sa.Connection, family: str, route: str) -> None:
    routes = connection.scalars(sa.select(agent_messages.c.route).where(agent_messages.c.family == family)).all()
    if len(routes) >= MAX_MESSAGES_PER_FAMILY or routes.count(route) >= MAX_MESSAGES_PER_ROUTE:
        raise ProjectError(
            "thread-limit",
            "the limit is reached: between two messages from a person, a thread may send another "
            f"{MAX_MESSAGES_PER_ROUTE} messages, and related threads {MAX_MESSAGES_PER_FAMILY} in all",
            "stop and give your answer; a message from a person starts the count again",
        )
