from devkit.browser.tracebacks import format_traceback, select_traceback
from devkit.core.log.reader import Line


def extract_traceback(log, path):
    return format_traceback(select_traceback([Line("", "web", text) for text in log.splitlines()], path))


def build_python_traceback(name):
    return f"""Traceback (most recent call last):
  File "/venv/lib/python3.11/site-packages/starlette/routing.py", line 7, in app
    await handler()
  File "/app/main.py", line 3, in {name}
    return {name}[0]
           ~~~~^^^
IndexError: {name}
"""


def test_the_access_line_may_come_before_or_after_its_traceback():
    before = "".join(
        f'INFO: "GET /{n} HTTP/1.1" 500\nERROR: Exception in ASGI application\n{build_python_traceback(n)}'
        for n in "abc"
    )
    after = "".join(f'{build_python_traceback(n)}127.0.0.1 "GET /{n} HTTP/1.1" 500 -\n' for n in "abc")
    for log in (before, after):
        assert extract_traceback(log, "/b") == '  File "/app/main.py", line 3, in b\n    return b[0]\nIndexError: b'
        assert extract_traceback(log, "/api/b") == extract_traceback(log, "/b")
        assert extract_traceback(log, "/other") == ""


def test_a_node_stack_keeps_its_message_and_the_apps_frames():
    log = """Error: earlier
    at first (/app/server.js:1:1)
TypeError: orders is not iterable
    at list (/app/server.js:9:3)
    at Layer.handle (/app/node_modules/express/lib/router/layer.js:95:5)
    at Server.emit (node:events:519:28)"""
    assert extract_traceback(log, "/orders") == "TypeError: orders is not iterable\n    at list (/app/server.js:9:3)"
