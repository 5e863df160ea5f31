from devkit.core.log import writer
from devkit.dashboard import live_log


def test_the_log_comes_in_bounded_chunks_that_say_what_they_skip(tmp_path):
    path = tmp_path / "server.log"
    writer.append_lines(path, "web", "\n".join(map(str, range(live_log.MAX_LINES + 5))), str)
    first = live_log.read_log_chunk(path, "")
    assert (len(first.lines), first.skipped) == (live_log.MAX_LINES, 5)
    writer.append_lines(path, "web", "TypeError: no", str)
    assert [(line.text, line.error) for line in live_log.read_log_chunk(path, first.after).lines] == [
        ("TypeError: no", True)
    ]
