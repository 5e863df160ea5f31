"""A checkout with a scripted model, and shortcuts for running agents in it."""

import asyncio
import itertools

from devkit.agents import catalog
from devkit.agents.definitions.manage import put_agent
from devkit.agents.threads.client import ThreadClient
from devkit.project import Checkout

_numbers = itertools.count(1)


class AgentHarness:
    def __init__(self, app, model, env=None):
        self.app, self.model, self.env = app, model, model.env | (env or {})
        with app.acting(self.env):
            self.client = ThreadClient(Checkout.discover())
        self.store = self.client.store

    def save_agent(self, key=None, **fields):
        key = key or f"agent-{next(_numbers)}"
        defaults = {"label": "Test", "description": "A test", "instructions": "Be a test."}
        with self.app.acting(self.env):
            put_agent(key, defaults | fields, "workspace")
        return key

    def create_thread(self, key=None, **fields):
        """A thread of the agent `key`, or of a new agent with `fields`."""
        return self.client.create_thread(catalog.find_agent(self.client.checkout, key or self.save_agent(**fields)))

    def add_script(self, *steps):
        """Return a unique message, to which the model replies with `steps`."""
        self.model.add_script(text := f"<task {next(_numbers)}>", *steps)
        return text

    def wait_for_answer(self, thread_id, seq=None):
        return asyncio.run(self.client.wait_for_answer(thread_id, seq, 90)).text

    def send_and_wait(self, thread_id, text):
        return self.wait_for_answer(thread_id, self.client.send_message(thread_id, text))

    def run_script(self, *steps, key=None, **fields):
        """Run `steps` in a new thread, and return the last request that the model received."""
        self.send_and_wait(self.create_thread(key, **fields), text := self.add_script(*steps))
        return self.model.list_requests(text)[-1]

    def list_texts(self, thread_id, kind):
        return [entry.text for entry in self.store.list_entries(thread_id) if entry.kind == kind]

    def run_cli(self, *args, env=None, **options):
        return self.app.run(*args, env=self.env | (env or {}), **options)

    def find_worker_process(self):
        """The worker's own process, not the runner of its pane."""
        expected = ["devkit.agents.engine", str(self.app.root)]
        return next(process for process in self.app.sandbox.processes() if process.cmdline()[-2:] == expected)
