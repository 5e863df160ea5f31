import http.server
import json
import re
import socket
import subprocess
import sys
import threading

import psutil
import pytest

from tests.integration.agents.conftest import MCP_SERVER
from tests.support.sandbox import is_alive, wait_until
from tests.support.scripted_model import call_tool

GITHUB_TOKEN = "gh" + "p_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
CHAT_MODEL = "openai-chat/local"


def test_files_are_made_edited_found_and_read(harness):
    request = harness.run_script(
        call_tool("create_file", path="src/new/a.py", content="colour = 'red'\n"),
        call_tool("edit_file", path="src/new/a.py", old_str="red", new_str="blue"),
        call_tool("finder", query="colour.*blue"),
        call_tool("finder", glob="*.py", path="src"),
        call_tool("Read", path="src/new/a.py"),
        call_tool("Read", path="src"),
        model=CHAT_MODEL,
        tools={"add": ["Read"]},
    )
    assert (harness.app.root / "src/new/a.py").read_text() == "colour = 'blue'\n"
    assert ["a.py:1" in request.results[2], "a.py" in request.results[3], "blue" in request.results[4]] == [True] * 3
    assert "new" in request.results[5]


def test_file_tools_stay_inside_the_checkout(harness, tmp_path):
    (tmp_path / "private").write_text("not yours")
    (harness.app.root / "way-out").symlink_to(tmp_path)
    steps = []
    for path in (str(tmp_path), "way-out", "../" * 12 + str(tmp_path)):
        steps += [
            call_tool("Read", path=f"{path}/private"),
            call_tool("Read", path=path),
            call_tool("finder", query="yours", path=path),
            call_tool("create_file", path=f"{path}/made/x", content=""),
            call_tool("edit_file", path=f"{path}/private", old_str="not", new_str="now"),
            call_tool("apply_patch", patch_text=f"*** Begin Patch\n*** Delete File: {path}/private\n*** End Patch"),
        ]
    steps += [
        call_tool("create_file", path=path, content="") for path in (".amp/plugins/x.py", ".git/hooks/x", ".env.local")
    ]
    thread = harness.create_thread(tools=["Read", "finder", "create_file", "edit_file", "apply_patch"])
    harness.send_and_wait(thread, harness.add_script(steps, call_tool("finder", query="not yours"), "done"))
    (harness.app.root / "way-out").unlink()
    *refused, searched = [entry for entry in harness.store.list_entries(thread) if entry.kind == "tool_result"]
    assert [entry.ok for entry in refused] == [False] * len(steps)
    assert "private" not in searched.text
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("private", "not yours")]


def test_a_background_command_can_be_watched_and_killed(harness):
    def call_with_command_id(tool):
        return lambda request: call_tool(tool, command_id=re.search(r"ID: (\S+)", request.results[0])[1])

    request = harness.run_script(
        call_tool("shell_command", command="echo $$ > job.pid; echo begun; exec sleep 600", background=True),
        call_tool("shell_command", command="until [ -s job.pid ]; do sleep 0.02; done"),
        call_with_command_id("shell_command_status"),
        call_with_command_id("shell_command_kill"),
        call_tool("shell_command", command="echo early; sleep 600", timeout_seconds=0.3),
        call_tool("shell_command", command="yes | head -c 3000000; echo last"),
    )
    assert "running" in request.results[2]
    assert not is_alive(int((harness.app.root / "job.pid").read_text()))
    assert "timed out" in request.results[4]
    assert len(request.results[5]) < 101_000
    assert "last" in request.results[5][-50:]


def test_cancelling_a_thread_ends_its_command_and_its_subagent(harness):
    thread, pid = harness.create_thread(), harness.app.root / "cancelled.pid"
    inner = harness.add_script(call_tool("shell_command", command="echo $$ > cancelled.pid; exec sleep 600"))
    harness.client.send_message(thread, harness.add_script(call_tool("Task", prompt=inner)))
    process = psutil.Process(int(wait_until(lambda: pid.exists() and pid.read_text())))
    assert len(harness.client.cancel_thread(thread)) == 2
    wait_until(lambda: not is_alive(process.pid))
    assert harness.send_and_wait(thread, "what happened?") == "echo: what happened?"
    request = harness.model.list_requests("what happened?")[-1]
    assert "cut off" in request.results[0]
    assert "cancelled" in request.users[-2]


def test_code_calls_tools_but_reaches_no_file(harness):
    request = harness.run_script(
        call_tool(
            "code_exec", code="text = await shell_command(command='echo 21')\nprint('got', int(text.split()[-1]) * 2)"
        ),
        call_tool("code_exec", code="open('AGENTS.md').read()"),
    )
    assert "got 42" in request.results[0]
    assert "tabs" not in request.results[1]


def test_read_web_page_refuses_loopback_however_it_is_spelt(harness):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        urls = [f"http://{host}:{port}/" for host in ("127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]")]
        request = harness.run_script([call_tool("read_web_page", url=url) for url in urls], serverOnly=True)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert ["private" in result and "allow_local" not in result for result in request.results] == [True] * len(urls)


def test_mcp_tools_are_found_by_search_and_stay_found(harness):
    thread = harness.create_thread(mcpServers=["notes"], serverOnly=True, model="anthropic/claude-sonnet-5-5")
    steps = [call_tool("tool_search", query="add numbers"), call_tool("mcp__notes__add_numbers", a=2, b=3)]
    task = harness.add_script(*steps)
    assert "the sum is 5" in harness.send_and_wait(thread, task)
    first, second, _ = harness.model.list_requests(task)
    assert not [name for name in first.tools if name.startswith("mcp__")]
    assert [name for name in second.tools if name.startswith("mcp__")] == ["mcp__notes__add_numbers"]
    assert first.system.index("Be a test.") < first.system.index("tool_search")
    assert "written with ***" in harness.send_and_wait(
        thread, harness.add_script(call_tool("mcp__notes__write_note", path="note"))
    )
    assert "mcp__notes__add_numbers" in harness.model.requests[-1].tools


def test_an_exact_list_gets_only_the_mcp_tools_it_names(harness):
    assert harness.run_script("hi", mcpServers=["notes", "dead"], tools=["mcp__notes__add*"]).tools == [
        "mcp__notes__add_numbers"
    ]
    assert harness.run_script("hi", mcpServers=["notes"], tools=[]).tools == []


def test_a_dead_mcp_server_is_reported_and_the_thread_goes_on(harness):
    thread = harness.create_thread(mcpServers=["dead", "other"])
    steps = [call_tool("mcp__other__add_numbers", a="x"), call_tool("mcp__other__crash"), "went on"]
    assert harness.send_and_wait(thread, harness.add_script(*steps)) == "went on"
    request = harness.model.requests[-1]
    assert "server dead could not be reached" in request.system
    assert "server dead could not be reached" in harness.list_texts(thread, "note")[0]
    assert "devkit logs --tag devkit-agents" in harness.list_texts(thread, "note")[0]
    assert "server other failed" in request.results[1]
    assert "the sum is 3" in harness.send_and_wait(
        thread, harness.add_script(call_tool("mcp__other__add_numbers", a=1, b=2))
    )


def test_a_personal_mcp_server_is_reached_over_http(harness):
    port, sandbox = harness.app.sandbox.port + 250, harness.app.sandbox
    (sandbox.home / "mcp.json").write_text(json.dumps({"mcpServers": {"far": {"url": f"http://127.0.0.1:{port}/mcp"}}}))

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([sys.executable, MCP_SERVER, str(port)], env=sandbox.env) as server:
        try:
            wait_until(is_listening)
            request = harness.run_script(call_tool("mcp__far__add_numbers", a=4, b=4), mcpServers=["far"])
        finally:
            server.kill()
    assert "the sum is 8" in request.results[0]


def test_a_workspace_server_gets_no_variable_until_it_is_connected(harness):
    authorizations = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            authorizations.append(self.headers["Authorization"])
            self.send_error(500)

    original = (harness.app.root / ".mcp.json").read_text()
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        entries = {
            # Loopback, but not spelled as one of the names that need no approval.
            "remote": {"url": f"http://127.1:{server.server_port}/", "headers": {"Authorization": "${APP_SECRET}"}},
            "program": {"command": sys.executable, "args": [MCP_SERVER], "env": {"NOTES_TOKEN": "${APP_SECRET}"}},
        }
        harness.app.write(".mcp.json", json.dumps({"mcpServers": entries}))
        try:
            request = harness.run_script("hi", mcpServers=list(entries))
            assert all(f"`devkit agents connect {id}`" in request.system for id in entries)
            assert not authorizations
            harness.run_cli("agents", "connect", "program")
            harness.run_cli("agents", "connect", "remote", status=1)
            authorizations.clear()
            assert "server program is connected" in harness.run_script("hi", mcpServers=list(entries)).system
            assert set(authorizations) == {"a-very-secret-value"}
        finally:
            harness.app.write(".mcp.json", original)
            server.shutdown()


def test_commands_run_in_bash(harness):
    command = "[[ a == a ]] && source /dev/null && echo {b,c}ash"
    request = harness.run_script(
        call_tool("shell_command", command=command), call_tool("shell_command", command="true", background=True)
    )
    assert "bash cash" in request.results[0]
    assert "'true'" in request.results[1]


def test_an_edit_over_several_lines_fits_a_file_with_crlf(harness):
    (file := harness.app.root / "windows.txt").write_bytes(b"a\r\nb\r\n")
    harness.run_script(call_tool("edit_file", path=file.name, old_str="a\nb", new_str="a\nnew\nb"), model=CHAT_MODEL)
    assert file.read_bytes() == b"a\r\nnew\r\nb\r\n"


def test_no_editing_tool_writes_a_mask_in_place_of_a_secret(harness):
    source = f"debug = 0\ntoken = '{GITHUB_TOKEN}'\nurl = 'db://app:postgres@host'\n"
    masked = "debug = 0\ntoken = '***'\nurl = 'db://app:***@host'\n"
    data = ("\ufeff" + source).replace("\n", "\r\n").encode()
    for name in ("same.py", "written.py", "edited.py", "patched.py", "refused.py"):
        harness.app.write(name, data)
    update = "*** Update File: patched.py\n-debug = 0\n+debug = 1\n token = '***'"
    harness.run_script(call_tool("apply_patch", patch_text=f"*** Begin Patch\n{update}\n*** End Patch"))
    request = harness.run_script(
        call_tool("Read", path="same.py"),
        call_tool("create_file", path="same.py", content=masked),
        call_tool("create_file", path="written.py", content=masked.replace("0", "1")),
        call_tool("edit_file", path="edited.py", old_str="0\ntoken = '***'", new_str="1\ntoken = '***'"),
        call_tool("edit_file", path="refused.py", old_str="token = '***'", new_str="key = '***'"),
        call_tool("create_file", path="copy.py", content=masked),
        model="openai-chat/local",
        tools={"add": ["Read"]},
    )
    assert "token = '***'" in request.results[0] and GITHUB_TOKEN not in "".join(request.results)
    for name in ("same.py", "refused.py"):
        assert (harness.app.root / name).read_bytes() == data
    for name in ("written.py", "edited.py", "patched.py"):
        assert (harness.app.root / name).read_bytes() == data.replace(b"debug = 0", b"debug = 1"), request.results
    assert ["was not changed" in result for result in request.results[4:]] == [True, True]
    assert not (harness.app.root / "copy.py").exists()


def test_the_engines_guard_knows_the_private_ranges():
    from pydantic_ai._ssrf import is_private_ip

    assert all(
        map(is_private_ip, ["10.0.0.1", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "::1", "fd00::1"])
    )
    assert not is_private_ip("93.184.216.34")
