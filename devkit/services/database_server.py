"""A managed database's command: `KIND PROGRAM DIRECTORY PORT durable|disposable`.

It initialises the data, then execs the server. The password is passed in a 0600 file or a pipe, never in an argument.
"""

import hashlib
import os
import pwd
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, NoReturn

import psutil

from devkit.core import operating_system

USER = "app"  # also the name of its database


def exec_redis(program: str, directory: Path, port: str, is_disposable: bool) -> NoReturn:
    settings = directory / "redis.conf"
    settings.write_text(f"requirepass {(directory / 'password').read_text()}\n")
    (directory / "data").mkdir(exist_ok=True)
    os.chdir(directory / "data")
    options = ["--port", port, "--bind", "127.0.0.1", "--appendonly", "yes", "--save", "", "--loglevel", "warning"]
    os.execv(program, [program, str(settings), *options, "--appendfsync", "no" if is_disposable else "always"])


def exec_postgres(program: str, directory: Path, port: str, is_disposable: bool) -> NoReturn:
    os.chdir("/")
    data, password = directory / "data", (directory / "password").read_text()
    initdb, synced_marker = str(Path(program).with_name("initdb")), directory / "synced"
    if not data.exists():
        shutil.rmtree(staging_directory := directory / "draft", ignore_errors=True)
        staging_directory.mkdir()
        server_data_path = _grant_server_access(staging_directory)
        options = ["--username", USER, "--auth-host", "scram-sha-256", "--encoding", "UTF8", "--no-sync"]
        locale = operating_system.get_utf8_locale()
        _run_as_server_user([initdb, "-D", server_data_path, *options, "--locale", locale])
        _execute_sql(program, server_data_path, f"CREATE DATABASE {USER}")
        if not is_disposable:
            _run_as_server_user([initdb, "-D", server_data_path, "--sync-only"])
            synced_marker.touch()
        (directory / "applied").unlink(missing_ok=True)
        staging_directory.rename(data)
    server_data_path = _grant_server_access(data)
    # Ensure has ended every process of the last run. After a reboot, the pid file may name another program.
    _clear_stale_lock(data)
    # A cluster that last ran with fsync off has files that no later checkpoint flushes.
    if is_disposable:
        synced_marker.unlink(missing_ok=True)
    elif not synced_marker.exists():
        _run_as_server_user([initdb, "-D", server_data_path, "--sync-only"])
        synced_marker.touch()
    digest_path, digest = directory / "applied", hashlib.sha256(password.encode()).digest()
    if not digest_path.exists() or digest_path.read_bytes() != digest:
        _execute_sql(program, server_data_path, f"ALTER ROLE {USER} PASSWORD '{password}'")
        digest_path.write_bytes(digest)
    settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "log_line_prefix=", "log_checkpoints=off"]
    if is_disposable:
        settings += ["synchronous_commit=off", "fsync=off", "autovacuum=off"]
    if account := _find_unprivileged_account():
        os.setgroups([])
        os.setgid(account.pw_gid)
        os.setuid(account.pw_uid)
    os.execv(
        program,
        [program, "-D", server_data_path, "-p", port, *(argument for each in settings for argument in ("-c", each))],
    )


def _find_unprivileged_account() -> pwd.struct_passwd | None:
    """PostgreSQL refuses to run as root, so root runs it as another user."""
    if os.getuid() != 0:
        return None
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")


def _grant_server_access(data: Path) -> str:
    """The path by which the server reaches `data`. Under root it is an open descriptor: root's home stays closed."""
    if not (account := _find_unprivileged_account()):
        return str(data)
    if data.stat().st_uid != account.pw_uid:
        for path in (*data.rglob("*"), data):
            os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)
    return operating_system.open_directory_alias(data)


def _clear_stale_lock(data: Path) -> None:
    lock_path = data / "postmaster.pid"
    try:
        process = psutil.Process(abs(int(lock_path.read_bytes().split()[0])))
        if process.status() != psutil.STATUS_ZOMBIE and operating_system.query_process(process.name).startswith("post"):
            return  # PostgreSQL detects a running server itself
    except OSError, ValueError, IndexError, psutil.Error:
        pass
    lock_path.unlink(missing_ok=True)


def _execute_sql(program: str, server_data_path: str, statement: str) -> None:
    _run_as_server_user(
        [
            program,
            "--single",
            "-D",
            server_data_path,
            "-c",
            "exit_on_error=on",
            "-c",
            "log_checkpoints=off",
            "postgres",
        ],
        statement,
    )


def _run_as_server_user(argv: list[str], stdin_text: str = "") -> None:
    account = _find_unprivileged_account()
    user: dict[str, Any] = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []} if account else {}
    result = subprocess.run(
        argv, input=f"{stdin_text}\n".encode(), capture_output=True, close_fds=False, timeout=600, **user
    )
    if result.returncode:
        sys.exit(result.stderr.decode(errors="replace"))


if __name__ == "__main__":
    kind, program, directory, port, durability = sys.argv[1:]
    os.umask(0o077)
    {"postgres": exec_postgres, "redis": exec_redis}[kind](program, Path(directory), port, durability == "disposable")
