"""A project with the agent builder running, against a scripted model and an OAuth-protected MCP server."""

import itertools
import json
from contextlib import contextmanager

from devkit.agents.definitions.manage import get_agent, put_agent
from devkit.agents.threads.client import ThreadClient
from devkit.project import Checkout
from tests.support.oauth_mcp_server import OAuthMcpServer
from tests.support.sandbox import Sandbox
from tests.support.scripted_model import ScriptedModel

_agent_numbers = itertools.count(1)
PLUGIN = """
def register(kit):
    agent = kit.create_agent(name="pair", instructions="Think aloud.", display={"label": "Pair", "color": "#0ca678"})
    kit.register_agent_mode(key="pair", description="Thinks aloud while you steer", agent=agent)
"""


class BuilderHarness:
    """`app` is the checkout, `url` the page's link, and `client` a thread client in this process."""

    def __init__(self, sandbox, model, tracker):
        self.model, self.tracker = model, tracker
        sandbox.env.update(model.env)
        files = {
            "devkit.toml": '[services.web]\ncommand = "python -m http.server $PORT --bind 127.0.0.1"\n',
            "index.html": "<title>Shop</title><h1>Orders</h1><p>Two bags of Huila",
            ".mcp.json": json.dumps({"mcpServers": {"tracker": {"name": "Tracker", "url": tracker.url}}}),
            ".amp/plugins/pair.py": PLUGIN,
        }
        self.app = sandbox.checkout(files, "shop")
        self.url = self.app.json("agents", "ui")["url"]
        self.origin, self.token = self.url.split("/?token=")
        with self.app.acting():
            self.client = ThreadClient(Checkout.discover())

    def build_url(self, path="/", query=""):
        return f"{self.origin}{path}?token={self.token}{query}"

    def put_agent(self, key=None, scope=None, **fields):
        key = key or f"agent-{next(_agent_numbers)}"
        with self.app.acting():
            put_agent(key, {"label": "Helper", "description": "Helps", "instructions": "Help.", **fields}, scope)
        return key

    def get_agent(self, key):
        with self.app.acting():
            return get_agent(key)


@contextmanager
def start_builder(directory):
    with ScriptedModel() as model, OAuthMcpServer() as tracker, Sandbox(directory) as sandbox:
        yield (harness := BuilderHarness(sandbox, model, tracker))
        harness.client.database.close()
