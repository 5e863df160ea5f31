import devkit
from devkit.auth.app_server import find_app_server
from devkit.project import Project
from tests.support.sample_framework import ACME_FILES, register_acme


def test_sign_in_selects_the_adapter_of_a_new_framework(sandbox, monkeypatch):
    register_acme(monkeypatch)
    # With no proxy, there is no daemon, whose registry would lack the framework.
    config = 'front = false\n[services.web]\ncommand = "python3 bin/acme.py serve $PORT"\n'
    root = sandbox.checkout({**ACME_FILES, "devkit.toml": config}).root
    port = devkit.ensure(cwd=root).services["web"].port
    adapter, server = find_app_server(Project.load(root), None, None, None)
    assert (adapter.name, server.listener.port) == ("acme", port)
