"""The checkout and thread client, with the environment of the latest `devkit agents ui` call."""

import os
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

import msgspec

from devkit.agents import environment
from devkit.agents.threads.client import ThreadClient
from devkit.agents.threads.sender_env import EnvReader
from devkit.agents.ui.launch import get_state_directory
from devkit.core.errors import DevkitError, translate_error
from devkit.project import Checkout


class AppState:
    def __init__(self, checkout: Checkout, *, updates_os_environ: bool = False) -> None:
        self.directory = get_state_directory(checkout)
        self._initial_checkout = checkout
        self._env_reader = EnvReader(self.directory)
        self._updates_os_environ = updates_os_environ
        self._lock = threading.Lock()
        self._client: tuple[dict[str, str], ThreadClient] | None = None
        self._worker_executor = ThreadPoolExecutor(1)
        self._worker_future: Future[None] | None = None
        self._worker_error: DevkitError | None = None
        self._next_attempt_at = 0.0

    def get_checkout(self) -> Checkout:
        initial = self._initial_checkout
        self._env_reader.prune_files()  # the environment holds secrets, so it is kept only in memory
        env = self._env_reader.load_env() or initial.context.env
        return Checkout(initial.root, msgspec.structs.replace(initial.context, env=env), initial.repository)

    def get_client(self) -> ThreadClient:
        """Return the client, recreated when the environment changes, so a key added to `.env.local` applies at once."""
        env = environment.build_agent_env(checkout := self.get_checkout())
        with self._lock:
            if not self._client or self._client[0] != env:
                self._client = env, ThreadClient(checkout)
                if self._updates_os_environ:  # plugins read it as they load
                    os.environ.update(env)
            return self._client[1]

    def try_get_client(self) -> tuple[ThreadClient | None, DevkitError | None]:
        """Return the client or the error from creating it. Editing agents works without one."""
        try:
            return self.get_client(), None
        except DevkitError as error:
            return None, error

    def ensure_worker(self) -> DevkitError | None:
        """Start or restart the worker in the background. Returns the error from the previous attempt, if any."""
        with self._lock:
            if time.monotonic() > self._next_attempt_at and (not self._worker_future or self._worker_future.done()):
                self._worker_future = self._worker_executor.submit(self._start_worker)
        return self._worker_error

    def _start_worker(self) -> None:
        try:
            self.get_client().warm_up()
            self._worker_error = None
        except Exception as error:
            self._worker_error = translate_error(error)
        self._next_attempt_at = time.monotonic() + (15 if self._worker_error else 2)
