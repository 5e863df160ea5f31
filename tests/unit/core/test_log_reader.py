import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from devkit.core.log import reader, writer

ERROR_LINES = [
    '{"level":50,"msg":"card declined"}',
    '{"level": 60, "msg": "pool is gone"}',
    'api:dev: {"level":50,"msg":"under turbo"}',
    '{"level":50,"msg":"' + "x" * 9000 + '"}',
    '{"levelno":40,"message":"from Python"}',
    '{"level":400,"message":"from Monolog"}',
    '{"level":2,"short_message":"from GELF"}',
    '{"severity":"ALERT","message":"a"}',
    '{"LogLevel":"Critical","Message":"a"}',
    '{"msg":"no level","error":"timeout"}',
    'time=1 level=error msg="a"',
    'msg="level=info" lvl=crit',
    "fail: Microsoft.AspNetCore.Server.Kestrel[13]",
    "3:04PM ERR card declined",
    "3:04PM FTL pool is gone",
    "2027/01/02 14:32:46 [emerg] 1#1: bind()",
    '[GIN] 2027/01/02 - 14:32:46 | 500 |  1.2ms | ::1 | GET  "/orders"',
    'INFO:     127.0.0.1:5 - "GET / HTTP/1.1" 500 Internal Server Error',
    "ValueError: bad DEBUG value",
    "error: 0 is not a port",
]
OTHER_LINES = [
    '{"level":30,"msg":"job done","error":null}',
    '{"level":40,"msg":"request failed, retrying"}',
    '{"level":"info","msg":"synced","errors":0}',
    '{"msg":"error page rendered","data":{"level":50},"level":"debug"}',
    '{"msg":"no level","error":null,"errors":[]}',
    'level=info msg="failed attempts reset" error=none',
    "msg=done error=<nil> errors=0 took=1",
    "info: Shop.Jobs[0] cleared the error queue",
    "3:04PM INF retried failed jobs",
    "2027-01-02 14:32:46,001 WARNING shop: lookup failed",
    '[GIN] 2027/01/02 - 14:32:46 | 200 |  1.2ms | ::1 | GET  "/ error"',
]


def find_errors(directory, text):
    writer.append_lines(path := directory / "log", "web", text, str)
    return reader.read_last_lines(path, None, 99, only_errors=True)[0]


@pytest.mark.parametrize("text", ERROR_LINES + OTHER_LINES, ids=lambda text: text[:50])
def test_errors_are_selected_by_level(tmp_path, text):
    assert len(find_errors(tmp_path, text)) == (text in ERROR_LINES)


@given(st.sampled_from([10, 20, 30, 40, 50, 60]), st.text(max_size=20), st.sampled_from(["", " error", " failed"]))
def test_a_json_level_decides_whatever_the_message_says(level, message, suffix):
    line = reader.Line("", "web", json.dumps({"msg": message + suffix, "level": level}))
    assert bool(reader.filter_errors([line])) == (level >= 50)


LINE_TEXTS = (
    "ok", "  indented", "at x", "Traceback (most recent call last):", "NoOrder: 1", "error: x", "GET /error.css 200",
    "İ FATAL", "⨯ a", '"GET / HTTP/1.1" 502 1', "TypeException", "echo 1Z [web] and 1Z [api] x", "Unhandled",
    "npm ERR! a",
)  # fmt: skip


@given(st.lists(st.tuples(st.sampled_from(["web", "api", "browser"]), st.sampled_from(LINE_TEXTS)), max_size=12))
def test_the_prefiltered_search_matches_a_full_parse(tmp_path_factory, entries):
    lines = [reader.Line(writer.format_timestamp(number), *each) for number, each in enumerate(entries)]
    (log := tmp_path_factory.getbasetemp() / "searched.log").write_text("".join(f"{line}\n" for line in lines))
    assert reader.read_last_lines(log, None, 99, only_errors=True)[0] == reader.filter_errors(lines)
    assert reader.read_last_lines(log, None, 99, ["web"])[0] == [line for line in lines if line.tag == "web"]
