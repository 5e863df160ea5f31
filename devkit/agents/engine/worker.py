"""The worker process: its start, its notification socket, its periodic jobs and its orderly stop."""

import asyncio
import gc
import os
import signal
import socket
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from devkit.agents.engine import models
from devkit.agents.engine.heartbeat import HEARTBEAT_INTERVAL_SECONDS, HeartbeatMonitor
from devkit.agents.engine.mcp import McpConnectionPool
from devkit.agents.engine.turn import run_turn
from devkit.agents.engine.turn_environment import TurnEnvironmentCache
from devkit.agents.engine.turn_writer import get_worker_name, requeue_interrupted_turns, start_turn
from devkit.agents.engine.workflows import TurnExecutor, delete_finished_workflows
from devkit.agents.threads.client import ThreadClient
from devkit.agents.threads.migration import migrate_database
from devkit.agents.threads.sender_env import EnvReader
from devkit.core import storage
from devkit.project import Checkout

_PRUNE_ENV_INTERVAL_SECONDS = 10
_DELETE_WORKFLOWS_INTERVAL_SECONDS = 600
_STOP_TIMEOUT_SECONDS = 3
_WAKE_INTERVAL_SECONDS = 0.05


class Worker:
    def __init__(self, checkout: Checkout) -> None:
        self._client = ThreadClient(checkout, in_worker=True)
        self._database = self._client.database
        self._env_reader = EnvReader(self._database.directory)
        self._environments = TurnEnvironmentCache(checkout, self._env_reader)
        self._mcp_connections = McpConnectionPool()
        self._executor = TurnExecutor(self._client.store, self._run_turn)
        self._heartbeat = HeartbeatMonitor(self._database)
        self._throttled_queues: dict[str, bool] = {}  # whether each was notified again since it was woken

    async def serve(self) -> None:
        """Run turns until a signal arrives, then exit the process."""
        loop, stop_requested = asyncio.get_running_loop(), asyncio.Event()
        loop.set_default_executor(ThreadPoolExecutor(sys.maxsize, "tool"))  # a tool may block for an hour
        for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            loop.add_signal_handler(signal_number, stop_requested.set)
        with storage.lock_file(self._database.directory / "worker.lock", 20):
            await self._start_executor()
            jobs = self._start_periodic_jobs()
            with self._bind_notify_socket() as notify_socket:
                loop.add_reader(notify_socket, self._read_notifications, notify_socket)
                print(f"running threads as {get_worker_name(self._database)}", flush=True)
                await stop_requested.wait()
                loop.remove_reader(notify_socket)
            for job in jobs:
                job.cancel()
            await self._stop_executor()
            os._exit(0)  # with the lock still held; a plugin's thread may never end

    async def _start_executor(self) -> None:
        await self._executor.launch_dbos()
        await asyncio.to_thread(migrate_database, self._database, self._client.store.turn_queue)
        if self._database.is_shared:
            self._heartbeat.write_heartbeat()
        self._client.warm_up()
        models.preload_provider(self._environments.get_environment(None).env.get("DEVKIT_MODEL", ""))
        gc.freeze()  # or each full collection traverses everything that the engine imported
        gc.set_threshold(100_000)  # most of a turn's objects are then freed before any collection

    async def _stop_executor(self) -> None:
        closing = asyncio.create_task(self._mcp_connections.close())
        interrupting = asyncio.create_task(self._executor.interrupt_turns())
        await asyncio.wait([interrupting, closing], timeout=_STOP_TIMEOUT_SECONDS)
        requeue_interrupted_turns(self._database)
        if self._database.is_shared:
            self._heartbeat.write_heartbeat(is_alive=False)
        self._prune_env_files()

    def _start_periodic_jobs(self) -> list[asyncio.Task[None]]:
        intervals: dict[Callable[[], None], float] = {
            self._prune_env_files: _PRUNE_ENV_INTERVAL_SECONDS,
            delete_finished_workflows: _DELETE_WORKFLOWS_INTERVAL_SECONDS,
        }
        if self._database.is_shared:
            intervals[self._heartbeat.check_workers] = HEARTBEAT_INTERVAL_SECONDS
        return [asyncio.create_task(_run_periodically(job, interval)) for job, interval in intervals.items()]

    async def _run_turn(self, thread_id: str, answered_seq: int) -> None:
        if writer := await self._database.run_in_executor(start_turn, self._client.store, thread_id, answered_seq):
            await run_turn(writer, self._client, self._environments, self._mcp_connections)

    def _prune_env_files(self) -> None:
        self._env_reader.prune_files(self._client.store.list_required_envs())

    def _bind_notify_socket(self) -> socket.socket:
        """A sender writes a queue's name to it, to save a polling interval. It is also the worker's health check."""
        path = Path(self._client.notify_socket_path)
        storage.make_private_directory(path.parent)
        path.unlink(missing_ok=True)
        notify_socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        notify_socket.setblocking(False)
        notify_socket.bind(str(path))
        return notify_socket

    def _read_notifications(self, notify_socket: socket.socket) -> None:
        with suppress(BlockingIOError):
            while True:
                queue_name = notify_socket.recv(256).decode(errors="replace")
                if queue_name in self._throttled_queues:
                    self._throttled_queues[queue_name] = True
                else:
                    self._wake_queue(queue_name)

    def _wake_queue(self, queue_name: str) -> None:
        """A dequeue costs the same for one turn as for many, so the notifications of a burst share the next one."""
        self._executor.wake_queue(queue_name)
        self._throttled_queues[queue_name] = False
        asyncio.get_running_loop().call_later(_WAKE_INTERVAL_SECONDS, self._end_throttling, queue_name)

    def _end_throttling(self, queue_name: str) -> None:
        if self._throttled_queues.pop(queue_name):
            self._wake_queue(queue_name)


async def _run_periodically(job: Callable[[], None], interval: float) -> None:
    while True:
        await asyncio.sleep(interval)
        try:
            await asyncio.to_thread(job)
        except Exception as error:
            print(f"{job.__name__} failed, and will be retried in {interval:g} s: {error}", flush=True)
