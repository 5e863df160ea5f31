import random

import pytest

from devkit.project.database_url import is_local_host, parse_endpoints


@pytest.mark.parametrize(
    ("connection_string", "expected"),
    [
        ("postgresql+psycopg://me:pw@db.example.test:6543/app?sslmode=require", ["db.example.test:6543"]),
        ("mongodb://me:pw@a.test:1,[::1]:2/app", ["a.test:1", "[::1]:2"]),
        ("postgres://localhost:1/app?host=b.test&port=2&user=me@example.test", ["b.test:2"]),
        ("postgres://%2Frun%2Fpostgresql/app", ["/run/postgresql"]),
        ("postgres:///app", ["localhost"]),
        ("jdbc:sqlserver://a.test:1433;password=p@ss", ["a.test:1433"]),
        ("password='x host=y' host = a.test port=1 dbname=app", ["a.test:1"]),
        ("host=localhost hostaddr=192.0.2.1", ["192.0.2.1"]),
        ("Server=tcp:a.test,1433;Password=x", ["a.test:1433"]),
        ("sqlite:///app.db", []),
        ("file:./dev.db", []),
    ],
)
def test_endpoints_are_parsed(connection_string, expected):
    assert list(map(str, parse_endpoints(connection_string))) == expected


def test_an_unescaped_password_is_never_parsed_as_the_host():
    generator = random.Random(1)
    for _ in range(2000):
        password = "".join(generator.choices("ab1@/?#:;,%[", k=generator.randint(1, 12)))
        assert parse_endpoints(f"postgres://me:{password}@db.test:5/app?sslmode=require") == [("db.test", 5)]


@pytest.mark.parametrize("text", ["", "hunter2", "postgres://me:hunter2", "service=hunter2", "host=a port=hunter2"])
def test_an_invalid_connection_string_is_not_quoted_in_the_error(text):
    with pytest.raises(ValueError) as raised:
        parse_endpoints(text)
    assert "hunter2" not in str(raised.value)


def test_only_loopback_addresses_and_local_sockets_are_local():
    assert all(map(is_local_host, ["", "LOCALHOST.", "db.localhost", "127.0.0.2", "[::1]", "::ffff:127.0.0.1", "/tmp"]))
    assert not any(map(is_local_host, ["db", "localhost.example.test", "127.0.0.1.test", "192.0.2.1", "/cloudsql/a:b"]))
