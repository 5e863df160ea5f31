"""Parses database URLs and DSNs into endpoints. No result or error contains the user name or the password."""

import ipaddress
import re
import socket
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

_URL = re.compile(r"(?:jdbc:)?[a-z][\w+.-]*://(.*)", re.I | re.S)
_FILE_URL = re.compile(r"(?:jdbc:)?(?:(?:sqlite3?|spatialite|duckdb)(?:\+(?!libsql)\w+)?|file):|:memory:", re.I)
_ADDRESS = re.compile(r"(?:\[([\w:.%]+)\]|([\w.%-]*))(?::(\d{0,5}))?")
_LIBPQ_PARAMETER = re.compile(r"(?<!\w)(\w+)\s*=\s*('(?:\\.|[^'\\])*'|\S*)")
_ADO_SERVER = re.compile(
    r"(?:^|;)\s*(?:server|host|data source|address)\s*=\s*(?:tcp:)?([^;,\\]*)(?:,(\d{1,5}))?", re.I
)


class Endpoint(NamedTuple):
    """`host` is a name, an IP address, a Unix socket path, or empty for the driver's default."""

    host: str
    port: int | None = None

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host and not self.host.startswith("/") else self.host or "localhost"
        return f"{host}:{self.port}" if self.port else host


def parse_endpoints(connection_string: str) -> list[Endpoint]:
    """Return every server that a URL, a libpq DSN or an ADO.NET string names; none for a database file.

    Raises ValueError if `connection_string` has none of these forms.
    """
    text = connection_string.strip()
    if _FILE_URL.match(text):
        return []
    if url := _URL.fullmatch(text):
        return _parse_url(url[1])
    if ";" in text and (server := _ADO_SERVER.search(text)) and "=" not in server[1]:
        port = re.search(r";\s*port\s*=\s*(\d{1,5})", text, re.I)
        return [Endpoint(server[1].strip(), _parse_port(server[2] or (port[1] if port else "")))]
    parameters = {key: value.strip("'") for key, value in _LIBPQ_PARAMETER.findall(text)}
    if parameters.keys() & {"host", "hostaddr", "dbname", "service"}:
        return _apply_parameters([Endpoint("")], parameters)
    raise ValueError("not a database URL or DSN")


def is_local_host(host: str) -> bool:
    """Whether `host` is this machine. No name is resolved, so an unknown name counts as remote."""
    name = host.strip().strip("[]").lower().removesuffix(".")
    if name.startswith("/"):
        return not name.startswith("/cloudsql/")  # the socket of a proxy to a hosted database
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return name in ("", "localhost", socket.gethostname().lower()) or name.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def _parse_url(remainder: str) -> list[Endpoint]:
    """`remainder` follows `://`. Passwords often contain an unescaped `@`, `/`, `?` or `#`."""
    query_start = re.search(r"[?;]\w+=", remainder)
    for end in (query_start.start() if query_start else len(remainder), len(remainder)):
        location = remainder[remainder.rfind("@", 0, end) + 1 :]
        matches = [_ADDRESS.fullmatch(each) for each in re.split(r"[/?#;]", location, maxsplit=1)[0].split(",")]
        if all(matches):
            endpoints = [Endpoint(unquote(each[1] or each[2]), _parse_port(each[3])) for each in matches if each]
            return _apply_parameters(endpoints, dict(parse_qsl(location.partition("?")[2])))
    raise ValueError("the database URL has no valid host and port")


def _apply_parameters(endpoints: list[Endpoint], parameters: dict[str, str]) -> list[Endpoint]:
    """As in libpq, `hostaddr` overrides `host`, and both override the URL's authority."""
    if hosts := parameters.get("hostaddr") or parameters.get("host"):
        endpoints = [Endpoint(host, endpoints[0].port) for host in hosts.split(",")]
    elif "service" in parameters and not endpoints[0].host:
        raise ValueError("the DSN takes its host from a service file")
    if ports := parameters.get("port", "").replace(",", " ").split():
        return [
            Endpoint(each.host, _parse_port(ports[min(index, len(ports) - 1)])) for index, each in enumerate(endpoints)
        ]
    return endpoints


def _parse_port(text: str | None) -> int | None:
    if text and not re.fullmatch(r"[0-9]{1,5}", text):
        raise ValueError("the database port is not a number")
    return int(text) if text else None
