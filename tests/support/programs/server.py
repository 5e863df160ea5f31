"""A web server that misbehaves on request. Flags set how it starts; a file named `mode` sets how it answers."""

import argparse
import json
import os
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer, ThreadingHTTPServer
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--port", type=int, default=int(os.environ.get("PORT", 0)))
parser.add_argument("--host", default="127.0.0.1")
parser.add_argument("--stubborn", action="store_true", help="ignore HUP and TERM, and leave a detached grandchild")
parser.add_argument("--keep-marker", action="store_true", help="the detached grandchild keeps DEVKIT_RUN")
parser.add_argument("--one-thread", action="store_true")
parser.add_argument("--certificate")
parser.add_argument("--after", help="listen only once this file exists")
parser.add_argument("--answers-after", help="listen at once, and answer only once this file exists")
parser.add_argument("--debugger", action="store_true", help="open and announce side ports first")
parser.add_argument("--says", default="ready on", help="the words before its address")
parser.add_argument("--root", choices=["data", "page", "missing"], help="what `/` gives")
options = parser.parse_args()
faults = set()
one_at_a_time = threading.Lock()


def work(seconds):
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        pass


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith("/be/"):
            faults.add(self.path.removeprefix("/be/"))
            if "rebuild" in faults:
                threading.Thread(target=lambda: (work(2), faults.discard("rebuild"))).start()
            return self.answer(200)
        if self.path == "/block":  # until the FIFO `release` is written
            Path("blocked").touch()
            Path("release").read_text()
            return self.answer(200)
        return self.answer_in_mode(faults | set(Path("mode").read_text().split() if Path("mode").exists() else ()))

    def answer_in_mode(self, mode):
        if "silent" in mode or ("slow-root" in mode and self.path == "/"):
            threading.Event().wait()
        if "drip" in mode:
            for letter in b"HTTP/1.1 200 OK\r\nX: " + b"x" * 10_000:
                self.wfile.write(bytes([letter]))
                time.sleep(0.3)
        if "spin" in mode:
            while True:
                pass
        with one_at_a_time:
            if "compile" in faults:
                work(3)
                faults.discard("compile")
        if "error" in mode:
            print('Traceback (most recent call last):\n  File "app.py", line 1\nZeroDivisionError: oops', flush=True)
            return self.answer(500)
        if "rebuild" in faults:
            return self.answer(503)
        if self.path == "/healthz":
            return self.answer(500 if "sick" in mode else 200)
        return self.answer(200 if self.path == "/" and options.root != "missing" else 404)

    def answer(self, status):
        body = json.dumps({"pid": os.getpid(), "cwd": os.getcwd(), "env": dict(os.environ)}).encode()
        body = b"<!doctype html>" * (options.root == "page") + body
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(HTTPServer if options.one_thread else ThreadingHTTPServer):
    address_family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    request_queue_size = 128

    def handle_error(self, *_):
        pass


with open("starts", "a") as starts:
    print(os.getpid(), file=starts)
if options.stubborn:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    detach = "import os, signal; os.fork() and os._exit(0); print(os.getpid(), file=open('grandchild', 'w'), flush=True); signal.pause()"  # noqa: E501
    kept_keys = ("LD_LIBRARY_PATH", "DEVKIT_RUN", "TEST_SANDBOX") if options.keep_marker else ("LD_LIBRARY_PATH",)
    bare = {key: value for key, value in os.environ.items() if key in kept_keys}
    subprocess.run([sys.executable, "-c", detach], start_new_session=True, env=bare, check=True)
if options.debugger:
    side = socket.create_server(("127.0.0.1", 0))
    print(f"Debugger listening on ws://127.0.0.1:{side.getsockname()[1]}/id")
    other = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=lambda: [other.accept()[0].close() for _ in range(999)], daemon=True).start()
    print(f"jobs on port {other.getsockname()[1]}")
while options.after and not Path(options.after).exists():
    time.sleep(0.02)
server = Server((options.host, options.port), Handler)
if options.certificate:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(options.certificate)
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(f"{options.says} http://localhost:{server.server_port}/")
while options.answers_after and not Path(options.answers_after).exists():
    time.sleep(0.02)
server.serve_forever()
