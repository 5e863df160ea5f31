from devkit.core.log import writer
from tests.support.sandbox import wait_until


def test_lines_logged_while_the_log_is_missing_are_kept_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_deferred_writer", None)
    writer.defer_log_creation()
    log_path = tmp_path / ".amp/in/server.log"
    for text in ("first", "second"):
        writer.append_lines(log_path, "web", text, str)
    wait_until(lambda: log_path.exists() and log_path.read_text())
    assert [line.split()[-1] for line in log_path.read_text().splitlines()] == ["first", "second"]
