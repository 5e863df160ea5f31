"""Every difference between Linux and macOS. No other module reads `/proc` or `sys.platform`.

The runner imports this module, so all that the runner calls uses the standard library alone.
`tests/support/macos/` runs the macOS branches on Linux.
"""

import os
import sys
lazy import ctypes
lazy import fcntl
lazy import ipaddress
lazy import resource
lazy import signal
lazy import socket
lazy import struct
lazy import termios
lazy from collections.abc import Callable, Iterator, Mapping

lazy import psutil

type SocketAddress = tuple[str, int]

_IS_MACOS = sys.platform == "darwin"
_PROC = "/proc"
_PR_SET_CHILD_SUBREAPER = 36
_MACOS_OPEN_MAX = 10_240  # the hard limit there is infinite, and `setrlimit` may refuse a soft limit above this
_LINUX_OPEN_MAX = 65_536
_QUERY_ATTEMPTS = 3
_MAX_RECENT_CLIENTS = 8
# See sock_diag(7).
_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_NLM_F_REQUEST = 1
_TCP_LISTEN = 10

_original_open_file_limit: int | None = None
_recent_client_pids: list[int] = []


# Processes


def query_process[T](method: Callable[[], T]) -> T:
    """Call `method`: the `cmdline`, `environ`, `exe` or `name` of a `psutil.Process`. Raises only `psutil.Error`.

    On macOS these raise `SystemError`, always for some processes and intermittently for others (giampaolo/psutil#2854).
    """
    for _ in range(_QUERY_ATTEMPTS):
        try:
            return method()
        except SystemError, OSError:
            continue
    raise psutil.AccessDenied


def reports_run_state() -> bool:
    """Whether a process's status tells running from sleeping. On macOS both are `running` (giampaolo/psutil#2675)."""
    return not _IS_MACOS


def supports_subreaper() -> bool:
    return not _IS_MACOS


def become_subreaper() -> None:
    """Make each descendant whose parent exits a child of this process, if `supports_subreaper()`."""
    if supports_subreaper():
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def release_controlling_terminal() -> bool:
    """Detach this session leader from the terminal on stdin. False if it cannot: macOS refuses a session leader."""
    if _IS_MACOS:
        return False
    handler = signal.signal(signal.SIGHUP, signal.SIG_IGN)  # TIOCNOTTY sends SIGHUP
    try:
        fcntl.ioctl(0, termios.TIOCNOTTY)
    except OSError:
        return False
    finally:
        signal.signal(signal.SIGHUP, handler)
    return True


def get_pid_namespace() -> int | None:
    """The inode of this process's PID namespace. None where there are no namespaces."""
    return _get_inode(f"{_PROC}/self/ns/pid")


def list_mapped_files(process: psutil.Process) -> list[str]:
    """The paths that `process` has mapped into memory. Empty on macOS, where psutil has no `memory_maps`."""
    return [] if _IS_MACOS else [area.path for area in process.memory_maps()]


def release_free_memory() -> None:
    """Return freed heap memory to the system. glibc keeps it otherwise; other C libraries have no `malloc_trim`."""
    if not _IS_MACOS and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


# Open files


def get_original_open_file_limit() -> int:
    """The soft limit that this process started with, whether or not `raise_open_file_limit` has run."""
    return _original_open_file_limit or resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def raise_open_file_limit() -> None:
    """Raise the soft limit as far as the system allows. It is 256 by default on macOS, and often 1,024 on Linux."""
    global _original_open_file_limit
    _original_open_file_limit = get_original_open_file_limit()
    limit = _MACOS_OPEN_MAX if _IS_MACOS else _LINUX_OPEN_MAX
    if 0 <= _original_open_file_limit < limit:
        set_open_file_limit(limit)


def set_open_file_limit(limit: int) -> None:
    """Set the soft limit to `limit`, or to the hard limit if that is lower. A refusal leaves it unchanged."""
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if hard_limit != resource.RLIM_INFINITY:
        limit = min(limit, hard_limit)
    try:  # noqa: SIM105 - contextlib would cost memory in every runner
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard_limit))
    except OSError, ValueError:
        pass


def open_directory_alias(directory: os.PathLike[str]) -> str:
    """A path by which a child process reaches `directory` with no access to its parents. On macOS, its plain path."""
    if _IS_MACOS:
        return os.fspath(directory)
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    os.set_inheritable(descriptor, True)
    return f"{_PROC}/self/fd/{descriptor}"


# Sockets


def get_socket_inode(pid: int, descriptor: int) -> int | None:
    """None if `pid` has no such `descriptor`, and always on macOS."""
    return _get_inode(f"{_PROC}/{pid}/fd/{descriptor}")


def _get_inode(path: str) -> int | None:
    try:
        return None if _IS_MACOS else os.stat(path).st_ino
    except OSError:
        return None


def list_tcp_peers(process: psutil.Process) -> list[SocketAddress]:
    """The remote ends of the open and opening connections of `process`. A peer at its own address is `127.0.0.1`."""
    try:
        connections = process.net_connections("tcp")
    except psutil.Error:
        return []
    return [
        ("127.0.0.1", each.raddr.port) if each.raddr.ip == each.laddr.ip else _normalize_address(each.raddr)
        for each in connections
        if each.laddr and each.raddr and each.status in (psutil.CONN_ESTABLISHED, psutil.CONN_SYN_SENT)
    ]


def iterate_tcp_sockets() -> Iterator[tuple[int | None, str, int, int | None]]:
    """The pid, status, local port and remote port of each TCP socket. On macOS, of this user's processes only."""
    if not _IS_MACOS:
        for each in psutil.net_connections("tcp"):
            if each.laddr:
                yield each.pid, each.status, each.laddr.port, each.raddr.port if each.raddr else None
        return
    for pid in psutil.pids():
        try:
            connections = psutil.Process(pid).net_connections("tcp")
        except psutil.Error, OSError:
            continue
        for own in connections:
            if own.laddr:
                yield pid, own.status, own.laddr.port, own.raddr.port if own.raddr else None


def find_client_uid(client: SocketAddress, server: SocketAddress) -> int | None:
    """The user who holds the `client` end of a TCP connection to `server`. May block for some milliseconds.

    None if no visible process holds it: the client is on another machine, has closed its socket, or on macOS belongs to
    another user. The addresses are the accepted socket's `getpeername()` and `getsockname()`.
    """
    client, server = _normalize_address(client), _normalize_address(server)
    if _IS_MACOS:
        return _find_uid_in_processes(client, server)
    uid = _find_uid_by_netlink(client, server)
    # Reading the tables takes milliseconds, but gVisor and kernels without `inet_diag` offer nothing else.
    return _find_uid_in_tcp_tables(client, server) if uid is None else uid


def _normalize_address(address: SocketAddress) -> SocketAddress:
    """Without an IPv6 scope, and with an IPv4-mapped address as IPv4."""
    host = ipaddress.ip_address(address[0].partition("%")[0])
    return str(getattr(host, "ipv4_mapped", None) or host), address[1]


def _find_uid_by_netlink(client: SocketAddress, server: SocketAddress) -> int | None:
    source, destination = ipaddress.ip_address(client[0]), ipaddress.ip_address(server[0])
    family = socket.AF_INET if source.version == 4 else socket.AF_INET6
    request = struct.pack("=BBxxi", family, socket.IPPROTO_TCP, -1)  # inet_diag_req_v2, in any state
    request += struct.pack("!HH16s16sIq", client[1], server[1], source.packed, destination.packed, 0, -1)  # no cookie
    header = struct.pack("=IHHII", 16 + len(request), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0)
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as netlink:
            netlink.send(header + request)
            reply = netlink.recv(4096, socket.MSG_DONTWAIT)  # the kernel replies within `send`
        kind, state, uid, inode = struct.unpack_from("=4xH11xB62xII", reply)  # nlmsghdr and inet_diag_msg
    except OSError, struct.error:
        return None
    # With no such connection, the kernel returns a listener on the client's port if there is one.
    return uid if kind == _SOCK_DIAG_BY_FAMILY and state != _TCP_LISTEN and inode else None


def _find_uid_in_tcp_tables(client: SocketAddress, server: SocketAddress) -> int | None:
    client_port = f":{client[1]:04X} "
    for table in ("tcp", "tcp6"):
        try:
            with open(f"{_PROC}/net/{table}") as rows:
                for row in rows:
                    if client_port not in row:
                        continue
                    _, local, remote, _, _, _, _, uid, _, inode, *_ = row.split()
                    # A closed socket has inode 0, and may show uid 0 whoever owned it.
                    if inode != "0" and (_parse_table_address(local), _parse_table_address(remote)) == (client, server):
                        return int(uid)
        except FileNotFoundError:  # a kernel without IPv6
            continue
    return None


def _parse_table_address(text: str) -> SocketAddress:
    """`text` is `HOST:PORT` in hexadecimal, with HOST as 32-bit words in native byte order."""
    host, _, port = text.partition(":")
    packed = b"".join(int(host[index : index + 8], 16).to_bytes(4, sys.byteorder) for index in range(0, len(host), 8))
    return _normalize_address((str(ipaddress.ip_address(packed)), int(port, 16)))


def _find_uid_in_processes(client: SocketAddress, server: SocketAddress) -> int | None:
    """The machine-wide list needs root, so ask each process: recent clients first, then the highest pids."""

    def find_uid(pid: int) -> int | None:
        try:
            process = psutil.Process(pid)
            for connection in process.net_connections("tcp"):
                if connection.laddr and connection.raddr and connection.laddr.port == client[1]:
                    if (_normalize_address(connection.laddr), _normalize_address(connection.raddr)) == (client, server):
                        return process.uids().effective
        except psutil.Error, SystemError, OSError:
            pass
        return None

    for pid in dict.fromkeys([*_recent_client_pids, *reversed(psutil.pids())]):
        if (uid := find_uid(pid)) is not None:
            _recent_client_pids[:] = list(dict.fromkeys([pid, *_recent_client_pids]))[:_MAX_RECENT_CLIENTS]
            return uid
    return None


# Conventions


def get_editing_modifier() -> str:
    """Playwright's name for the modifier key of select all, copy, cut, paste and undo."""
    return "Meta" if _IS_MACOS else "Control"


def get_utf8_locale() -> str:
    return "en_US.UTF-8" if _IS_MACOS else "C.UTF-8"


def get_cache_directory(env: Mapping[str, str]) -> str:
    home = env.get("HOME") or os.path.expanduser("~")
    return f"{home}/Library/Caches" if _IS_MACOS else env.get("XDG_CACHE_HOME") or f"{home}/.cache"


def format_install_command(*, apt: str, brew: str) -> str:
    return f"brew install {brew}" if _IS_MACOS else f"sudo apt-get install {apt}"


def has_desktop(env: Mapping[str, str]) -> bool:
    """Whether a caller with `env` can open a graphical browser."""
    return _IS_MACOS or any(map(env.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
