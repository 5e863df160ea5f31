"""The tables that hold threads, on SQLite or PostgreSQL. DBOS keeps its own tables in the same database."""

import asyncio
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import sqlalchemy as sa

from devkit.core import storage
from devkit.core.errors import MachineError, UsageError
from devkit.project import Checkout

SCHEMA_VERSION = 2
URL_VARIABLE = "DEVKIT_AGENTS_DATABASE_URL"
IDLE_TRANSACTION_TIMEOUT = "30s"
SHARED_QUEUE = "anywhere"
_SCHEMA_ADVISORY_LOCK = 0x6465766B

Row = sa.Row[Any]

tables = sa.MetaData()
formats = sa.Table("devkit_format", tables, sa.Column("version", sa.Integer, primary_key=True))
threads = sa.Table(
    "devkit_threads",
    tables,
    sa.Column("id", sa.Text, primary_key=True),
    *(sa.Column(name, sa.Text) for name in ("key", "label", "color", "title", "plan", "worker")),
    sa.Column("state", sa.Text, index=True),
    sa.Column("parent", sa.Text, index=True),
    sa.Column("family", sa.Text),  # the id of the root thread, which a person created
    sa.Column("origin", sa.Text, index=True),  # the id of the checkout that created the root thread
    sa.Column("queue", sa.Text),  # the prefix of its queue: a checkout's id, or SHARED_QUEUE
    sa.Column("env", sa.Text),  # the name of the sender's environment file, on the sender's machine
    sa.Column("created", sa.Double),
    sa.Column("updated", sa.Double, index=True),
    sa.Column("seq", sa.Integer, default=0),  # of the last entry
    sa.Column("mail", sa.Integer, default=0),  # seq of the last message
    sa.Column("taken", sa.Integer, default=0),  # seq of the last message in the model's history
    sa.Column("answered", sa.Integer, default=0),  # seq of the last message whose turn has ended
    sa.Column("lease", sa.Text),  # the fencing token of the execution that may write to the turn
    sa.Column("attempts", sa.Integer, default=0),  # executions of the current turn
)
entries = sa.Table(
    "devkit_entries",
    tables,
    sa.Column("thread", sa.Text, primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("ends", sa.Integer),  # on a turn's final entry: seq of the last message that it answers
    sa.Column("body", sa.Text),
)
history = sa.Table(
    "devkit_history",
    tables,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("thread", sa.Text, index=True),
    sa.Column("messages", sa.LargeBinary),
)
images = sa.Table(
    "devkit_images",
    tables,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("media_type", sa.Text),
    sa.Column("data", sa.LargeBinary),
)
agent_messages = sa.Table(  # the messages that models have sent since a person last wrote to the family
    "devkit_chatter",
    tables,
    sa.Column("family", sa.Text, index=True),
    sa.Column("route", sa.Text),
)
workers = sa.Table(  # only on a shared database
    "devkit_workers",
    tables,
    sa.Column("id", sa.Text, primary_key=True),  # its checkout's id, which is also its DBOS executor id
    sa.Column("heartbeat", sa.Double),  # NULL after an orderly stop
)


class Database:
    def __init__(self, checkout: Checkout, env: Mapping[str, str]) -> None:
        self.directory = storage.make_private_directory(checkout.state_directory / "agents")
        self.is_shared = bool(env.get(URL_VARIABLE))
        if self.is_shared:
            self.engine = self.unflushed_engine = _create_postgres_engine(env[URL_VARIABLE])
        else:
            path = str(self.directory / "threads.sqlite")
            self.engine = _create_sqlite_engine(path, synchronous="FULL")
            # For writes that recovery repeats. The next flush includes them, since all commits share one log.
            self.unflushed_engine = _create_sqlite_engine(path, synchronous="NORMAL")
        # SQLite has one writer, and makes the others sleep and retry: waiting on a lock here is much faster.
        self._write_lock = nullcontext() if self.is_shared else threading.Lock()
        self.thread_count = 4 if self.is_shared else 1
        self.executor = ThreadPoolExecutor(self.thread_count, "database")
        with storage.lock_file(self.directory / "setup.lock", 60):
            id_path = self.directory / "place"
            if not id_path.exists():
                storage.write_atomically(id_path, uuid.uuid4().hex.encode(), durable=True)
            self.checkout_id = id_path.read_text()
            self._create_schema()

    def _create_schema(self) -> None:
        """Create the tables if there are none. An earlier version stays readable until a worker migrates it."""
        with self.begin_write() as connection:
            if not sa.inspect(connection).has_table(formats.name):
                if self.is_shared:
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_SCHEMA_ADVISORY_LOCK)))
                tables.create_all(connection, [table for table in tables.sorted_tables if table is not formats])
                formats.create(connection, checkfirst=True)
            if (version := connection.scalar(sa.select(formats.c.version))) is None:
                connection.execute(formats.insert().values(version=SCHEMA_VERSION))
            elif version > SCHEMA_VERSION:
                raise MachineError("state-too-new", "the threads were written by a newer devkit", "upgrade devkit")

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DatabaseError, sa.exc.InterfaceError) as error:
            raise MachineError(
                "threads-unreachable",
                f"the threads' database failed: {str(error.orig).strip().splitlines()[0]}",
                f"check {URL_VARIABLE} and its server"
                if self.is_shared
                else f"check the disk that holds {self.directory}",
            ) from None

    @contextmanager
    def begin_read(self) -> Iterator[sa.Connection]:
        with self.translate_errors(), self.engine.begin() as connection:
            yield connection

    @contextmanager
    def begin_write(self, *, durable: bool = True) -> Iterator[sa.Connection]:
        """Start with `lock_thread`: in both databases its UPDATE excludes the thread's other writers.

        Without `durable`, a power failure may undo the commit until a later one is flushed.
        """
        engine = self.engine if durable else self.unflushed_engine
        with self._write_lock, self.translate_errors(), engine.begin() as connection:
            yield connection

    async def run_in_executor[**P, T](self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call `function` in the database's own thread pool, so that waiting writes do not each occupy a thread."""
        return await asyncio.get_running_loop().run_in_executor(self.executor, partial(function, *args, **kwargs))

    def close(self) -> None:
        self.engine.dispose()
        self.unflushed_engine.dispose()


def _create_sqlite_engine(path: str, *, synchronous: str) -> sa.Engine:
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=path),
        connect_args={"timeout": 30, "isolation_level": "IMMEDIATE"},
        max_overflow=-1,
    )

    @sa.event.listens_for(engine, "connect")
    def configure_connection(connection: Any, _: Any) -> None:
        for pragma in ("journal_mode=WAL", f"synchronous={synchronous}", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _create_postgres_engine(url: str) -> sa.Engine:
    try:
        if not url.startswith("postgres"):
            raise ValueError
        parsed_url = sa.make_url(url).set(drivername="postgresql+psycopg")
    except ValueError, sa.exc.ArgumentError:
        raise UsageError(
            "bad-database-url",
            f"{URL_VARIABLE} is not a PostgreSQL URL",
            "set it to postgresql://USER:PASSWORD@HOST/DATABASE, or unset it to use SQLite",
        ) from None
    network_options = {
        "connect_timeout": 10,
        "keepalives_idle": 15,
        "keepalives_interval": 5,
        "tcp_user_timeout": 30_000,
    }
    engine = sa.create_engine(parsed_url, connect_args=network_options, pool_pre_ping=True, max_overflow=15)

    @sa.event.listens_for(engine, "connect")
    def configure_connection(connection: Any, _: Any) -> None:
        """Without the timeout, a machine that is suspended during a write would hold the row lock indefinitely."""
        connection.execute(f"SET idle_in_transaction_session_timeout = '{IDLE_TRANSACTION_TIMEOUT}'")
        connection.execute("SET lock_timeout = '90s'")
        connection.commit()

    return engine
