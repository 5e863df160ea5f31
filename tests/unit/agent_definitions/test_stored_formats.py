"""Files in format version 1, as earlier releases wrote them, open unchanged."""

import hashlib

from devkit.agents.definitions.manage import get_agent
from devkit.agents.definitions.token_store import TokenStore
from devkit.project import Checkout

URL = "https://tracker.example.test/mcp"
SETTINGS = """version = 1
label = "Reviewer"
description = "Reviews changes"
serverOnly = false

[tools]
add = ["Read"]
"""
REGISTRATION = (
    '{"client_id":"ours","client_secret":"client-secret","issuer":"https://id.example.test","port":8976,'
    '"wanted_scopes":["issues:write"],"version":1}'
)
TOKENS = r'{"value":"{\"access_token\": \"access-1\"}","expires":null,"secrets":["access-1"],"version":1}'


def test_a_saved_agent_opens(sandbox):
    checkout = sandbox.checkout({".amp/agents/a/agent.toml": SETTINGS, ".amp/agents/a/instructions.md": "Review."})
    assert get_agent("a", cwd=checkout.root).agent == {
        "label": "Reviewer",
        "description": "Reviews changes",
        "serverOnly": False,
        "tools": {"add": ["Read"]},
        "instructions": "Review.",
    }


def test_tokens_and_a_registration_open(sandbox):
    directory, url_hash = sandbox.home / "mcp-tokens", hashlib.sha256(URL.encode()).hexdigest()[:32]
    directory.mkdir()
    (directory / f"client-{url_hash}.json").write_text(REGISTRATION)
    (directory / f"tokens-{url_hash}.json").write_text(TOKENS)
    store = TokenStore(Checkout.discover(sandbox.checkout().root))
    registration = store.load_registration(URL)
    assert (registration.client_id, registration.port, registration.requested_scopes) == (
        "ours",
        8976,
        ["issues:write"],
    )
    assert store.has_tokens(URL)
    assert store.list_secrets() == ["access-1", "client-secret"]
