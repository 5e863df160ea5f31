import os
import re
import socket
import subprocess
import sys

import pytest

from devkit.core import operating_system
from tests.support.sandbox import REPO

PLATFORM_SPECIFIC_CODE = re.compile(
    r"""/proc\b|\bsys\.platform\b|\bos\.(name|uname)\b|\bplatform\.(system|uname|mac_ver|platform)\b|["']darwin["']"""
    r"|\b(import|from) (ctypes|resource)\b|\bpsutil\.(LINUX|MACOS|OSX|net_connections)\b|\.memory_maps\b"
    r"|\.(cmdline|environ|exe|name)\(\)"  # these go through `query_process`
)


def test_no_other_module_depends_on_the_operating_system():
    violations = [
        f"{path.relative_to(REPO)}:{line_number}: {line.strip()}"
        for path in (REPO / "devkit").rglob("*.py")
        if path.name != "operating_system.py"
        for line_number, line in enumerate(path.read_text().splitlines(), 1)
        if PLATFORM_SPECIFIC_CODE.search(line)
    ]
    assert violations == []


@pytest.mark.parametrize("is_macos", [False, True])
@pytest.mark.parametrize(("family", "host"), [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::ffff:127.0.0.1")])
def test_client_uid_is_known_only_while_the_client_holds_its_socket(monkeypatch, is_macos, family, host):
    monkeypatch.setattr(operating_system, "_IS_MACOS", is_macos)
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(family) as client:
        client.connect((host, server.getsockname()[1]))
        with server.accept()[0] as accepted:
            addresses = accepted.getpeername(), accepted.getsockname()
            assert operating_system.find_client_uid(*addresses) == os.getuid()
            assert operating_system._find_uid_in_tcp_tables(*addresses) == os.getuid()
            client.close()
            assert operating_system.find_client_uid(*addresses) is None


def test_client_uid_is_that_of_the_client_and_not_of_the_server():
    client_uid = os.getuid() or 65534
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        code = f"import os, socket; os.setuid({client_uid}); client = socket.socket(); "
        code += f"client.connect({server.getsockname()}); client.recv(1)"
        with subprocess.Popen([sys.executable, "-c", code]), server.accept()[0] as accepted:
            addresses = accepted.getpeername(), accepted.getsockname()
            assert operating_system._find_uid_by_netlink(*addresses) == client_uid
            assert operating_system._find_uid_in_tcp_tables(*addresses) == client_uid
            assert operating_system.find_client_uid(server.getsockname(), ("127.0.0.1", 1)) is None  # only a listener
