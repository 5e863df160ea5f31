import pytest

from tests.support.service_projects import create_project, format_service_table

SERVER = """
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/":
            with open("../health-checks", "a") as file:
                file.write(".")
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<!doctype html><title>Orders</title><h1>Orders</h1><p>Three orders are open.</p>")

ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
DEV_TABLE = """[dev]\nlogin = { command = '''echo '{"cookies": {"user": "ann"}}' ''' }\n"""


@pytest.fixture(scope="module")
def app(shared_sandbox):
    """Its server appends a character to `../health-checks` for each request to `/`."""
    return create_project(
        shared_sandbox, format_service_table(command="python server.py"), DEV_TABLE, files={"server.py": SERVER}
    )
