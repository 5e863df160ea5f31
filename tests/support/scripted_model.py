"""A scripted model on a loopback port, for the real OpenAI and Anthropic clients.

It keeps no state per conversation: the next step is derived from the request, so any number of threads, and a
request sent twice, get what the script says.
"""

import contextlib
import itertools
import json
import socket
import threading
import weakref
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_ids = itertools.count(1)


@dataclass
class ToolCall:
    name: str
    arguments: dict


class TruncatedAnswer(str):
    """An answer that stops at the model's output limit. For chat completions."""


def call_tool(name, /, **arguments):
    return ToolCall(name, arguments)


@dataclass
class Request:
    api: str
    body: dict
    key: str
    system: str = ""
    users: list = field(default_factory=list)
    results: list = field(default_factory=list)  # of all tool calls so far
    tools: list = field(default_factory=list)
    images: int = 0
    step: int = 0  # how many times the model has called tools since the last user message

    def parse_body(self):
        self.system = "\n".join(_extract_texts(self.body.get("system") or self.body.get("instructions") or ""))
        tools = [tool.get("function", tool) for tool in self.body.get("tools", [])]
        self.tools = [tool.get("name") or tool["type"] for tool in tools]
        items = self.body.get("messages") or self.body["input"]
        self.images = sum(
            json.dumps(items).count(f'"type": "{kind}"') for kind in ("image", "input_image", "image_url")
        )
        was_tool_call = False
        for item in items:
            if "pyd_ai_" in json.dumps(item):  # the engine's way of telling some providers of a new tool
                continue
            role, content = item.get("role"), item.get("content") or ""
            blocks = [block.get("type") for block in content] if isinstance(content, list) else []
            calls = item.get("type") == "function_call" or "tool_calls" in item or "tool_use" in blocks
            self.step += calls and not was_tool_call
            was_tool_call = calls
            if role in ("system", "developer"):
                self.system += "\n".join(_extract_texts(content))
            elif role == "tool" or item.get("type") == "function_call_output":
                self.results.append("\n".join(_extract_texts(content or item["output"])))
            elif role == "user" and "image_url" not in blocks:
                results = [block for block in content if blocks and block["type"] == "tool_result"]
                self.results += ["\n".join(_extract_texts(block["content"])) for block in results]
                if texts := _extract_texts(content):
                    self.users += texts
                    self.step = 0
        return self


def _extract_texts(content):
    return [content] if isinstance(content, str) else [block["text"] for block in content if "text" in block]


class ScriptedModel:
    def __init__(self):
        self.requests = []
        self._scripts = {}
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model, self._server.connections = self, weakref.WeakSet()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {
            "DEVKIT_MODEL": "openai/scripted",
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": "scripted-openai-key",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "scripted-anthropic-key",
        }

    def add_script(self, text, *steps):
        """Reply with `steps` when the newest user message holds `text`. Past the last one, answer with the last result.

        A step is text, a `call_tool`, a list of calls, an HTTP status, a 400's error, the bytes of a whole reply, or a
        function that gives a step.
        """
        self._scripts[text] = steps

    def list_requests(self, text):
        """The requests whose newest user message holds `text`."""
        return [request for request in self.requests if text in request.users[-1]]

    def get_next_step(self, request):
        self.requests.append(request)
        matches = [text for text in list(self._scripts) if text in request.users[-1]]
        if not matches:
            return f"echo: {request.users[-1]}"
        steps = self._scripts[max(matches, key=len)]
        step = steps[request.step] if request.step < len(steps) else request.results[-1]
        return step(request) if callable(step) else step

    def __enter__(self):
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.02,))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._thread.join()
        for connection in self._server.connections:  # a client keeps its connection, and so a thread, between requests
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024
    daemon_threads = False  # so that closing waits for them

    def get_request(self):
        connection, address = super().get_request()
        self.connections.add(connection)
        return connection, address


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = self.path.partition("?")[0].rpartition("/")[2]
        if api not in _REPLY_BUILDERS:
            return self._send_reply(404, "{}")
        key = self.headers["x-api-key"] or (self.headers["Authorization"] or "").removeprefix("Bearer ")
        step = self.server.model.get_next_step(Request(api, body, key).parse_body())
        if isinstance(step, dict):
            return self._send_reply(400, json.dumps({"error": step}))
        if isinstance(step, bytes):
            return self._send_reply(200, step.decode())
        if isinstance(step, int):
            return self._send_reply(step, json.dumps({"error": {"type": "scripted", "message": f"scripted {step}"}}))
        text, calls = (step, []) if isinstance(step, str) else (None, step if isinstance(step, list) else [step])
        reply, events = _REPLY_BUILDERS[api](body["model"], text, [(f"call_{next(_ids)}", call) for call in calls])
        if not body.get("stream"):
            return self._send_reply(200, json.dumps(reply))
        names = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
        stream = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True))
        return self._send_reply(200, stream + "data: [DONE]\n\n" * (api == "completions"), "text/event-stream")

    def _send_reply(self, status, text, content_type="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(text.encode())


def _build_responses_reply(model, text, calls):
    output = [
        {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": c.name, "arguments": json.dumps(c.arguments)}
        for id, c in calls
    ]
    for item in output:
        if "." in item["name"]:
            item["namespace"], item["name"] = item["name"].split(".")
    if text is not None:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        output = [{"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}]
    reply = {"id": f"resp_{next(_ids)}", "object": "response", "created_at": 1, "model": model, "status": "completed"}
    reply["output"] = output
    events = [{"type": "response.created", "response": reply | {"output": []}}]
    events += [
        {"type": "response.output_item.done", "output_index": index, "item": item} for index, item in enumerate(output)
    ]
    return reply, [*events, {"type": "response.completed", "response": reply}]


def _build_completions_reply(model, text, calls):
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {
                "index": index,
                "id": id,
                "type": "function",
                "function": {"name": c.name, "arguments": json.dumps(c.arguments)},
            }
            for index, (id, c) in enumerate(calls)
        ]
    head, choice = {"id": "1", "created": 1, "model": model}, {"index": 0}
    choice["finish_reason"] = "tool_calls" if calls else "length" if isinstance(text, TruncatedAnswer) else "stop"
    reply = head | {"object": "chat.completion", "choices": [choice | {"message": message}]}
    return reply, [head | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}]


def _build_messages_reply(model, text, calls):
    content = [{"type": "tool_use", "id": id, "name": c.name, "input": c.arguments} for id, c in calls]
    content = content or [{"type": "text", "text": text}]
    stop, usage = {"stop_reason": "tool_use" if calls else "end_turn"}, {"input_tokens": 1, "output_tokens": 1}
    head = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant", "model": model, "usage": usage}
    events = [{"type": "message_start", "message": head | {"content": []}}]
    for index, block in enumerate(content):
        empty, delta = {"text": ""}, {"type": "text_delta", "text": text}
        if calls:
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
    return head | stop | {"content": content}, events


_REPLY_BUILDERS = {
    "responses": _build_responses_reply,
    "completions": _build_completions_reply,
    "messages": _build_messages_reply,
}
