import pytest

import devkit
from devkit.core.log import reader, writer
from devkit.core.masking.masker import Masker
from tests.support.service_projects import create_project


@pytest.fixture
def app(sandbox):
    checkout = create_project(sandbox)
    checkout.append_log = lambda tag, text: writer.append_lines(
        checkout.root / ".amp/in/server.log", tag, text, Masker()
    )
    return checkout


def read_texts(app, **options):
    return [line.text for line in devkit.logs(cwd=app.root, **options).lines]


def test_every_line_keeps_its_tag_whatever_its_text(app):
    app.append_log("browser", "one   \n[web] ok\r\x1b[2Jtwo\u2028three\x00")
    assert read_texts(app, tag="browser") == ["one", "[web] ok", "two", "three"]
    assert read_texts(app, tag="web") == []
    assert "nearest tag is 'browser'" in app.json("logs", "--tag", "brwoser", status=2)["error"]["message"]


def test_errors_come_with_their_stacks(app):
    app.append_log("web", 'GET /error.css 200\nFound 0 errors.\nTraceback (most recent call last):\n  File "a.py"')
    app.append_log("browser", "log: a request failed\nerror: Uncaught TypeError\n    at a.js:1")
    app.append_log("web", 'DoesNotExist: no order\n"GET / HTTP/1.1" 500 12\n"GET / HTTP/1.1" 200 512')
    assert read_texts(app, errors=True) == [
        "Traceback (most recent call last):", '  File "a.py"', "error: Uncaught TypeError", "    at a.js:1",
        "DoesNotExist: no order", '"GET / HTTP/1.1" 500 12',
    ]  # fmt: skip


def test_since_and_lines(app):
    app.write(".amp/in/server.log", "2020-01-01T00:00:00.000Z [web] old\n")
    app.append_log("web", "a\nb")
    assert read_texts(app, since="5m") == ["a", "b"]
    assert app.run("logs", "-n", "1").stdout.startswith("(earlier lines are left out; `devkit logs --lines N` shows")
    assert app.json("logs", "--since", "soon", status=2)["error"]["code"] == "bad-usage"


def test_new_gives_each_line_once_across_rotation_and_per_filter(app, monkeypatch):
    monkeypatch.setattr(writer, "MAX_BYTES", 200)
    for batch_index in range(6):
        for number in range(3):
            app.append_log("web", f"{batch_index}.{number}")
        assert read_texts(app, new=True, tag="browser") == []
        assert read_texts(app, new=True) == [f"{batch_index}.{number}" for number in range(3)]
        assert read_texts(app, new=True, tag="web") == []
    assert reader.read_lines(app.root / ".amp/in/server.log")[0][0].text != "0.0"


def test_a_line_far_back_in_a_full_log_is_found(app):
    app.append_log("browser", "the one")
    app.append_log("web", ("x" * 200 + "\n") * 60_000)
    assert read_texts(app, tag="browser") == ["the one"]


def test_follow_prints_lines_as_they_come(app):
    app.append_log("web", "before")
    with app.spawn("logs", "-f") as follower:
        assert follower.stdout.readline().endswith("before\n")
        app.append_log("web", "after")
        assert follower.stdout.readline().endswith("after\n")
        follower.kill()
