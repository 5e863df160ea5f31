"""Appended to `operating_system.py`: selects its macOS branches, and makes psutil behave as it does there."""

import itertools
import os
import resource
import sys

# These depend on the host's files and on its Chromium, so they keep their Linux behaviour.
from devkit.host_operating_system import (  # noqa: F401
    get_cache_directory,
    get_editing_modifier,
    get_utf8_locale,
    open_directory_alias,
)

_IS_MACOS = True
_PROC = "/nonexistent"
_DEFAULT_OPEN_FILE_LIMIT = 256
_SYSTEM_ERROR_PERIOD = 7  # calls, in each thread


def _lower_open_file_limit():
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(soft_limit, _DEFAULT_OPEN_FILE_LIMIT), hard_limit))


def _belongs_to_other_user(process):
    """Tests may run as root, so init and the kernel's threads count as another user's too."""
    if process.pid <= 2 or process.ppid() == 2:
        return True
    return os.getuid() != 0 and process.uids().real != os.getuid()


def _patch_psutil():
    import collections
    import threading

    import psutil

    process_class = psutil.Process
    call_counts = collections.defaultdict(itertools.count)

    def restrict(name, *, raises_system_error):
        method = getattr(process_class, name)

        def call(process, *args, **kwargs):
            if _belongs_to_other_user(process):
                if raises_system_error and process.pid % 2:
                    raise SystemError(f"<built-in function proc_{name}> returned a result with an exception set")
                raise psutil.AccessDenied(process.pid)
            if raises_system_error and next(call_counts[threading.get_ident()]) % _SYSTEM_ERROR_PERIOD == 0:
                raise SystemError(f"<built-in function proc_{name}> returned a result with an exception set")
            return method(process, *args, **kwargs)

        setattr(process_class, name, call)

    def get_status(process, get_host_status=process_class.status):
        status = get_host_status(process)
        return status if status in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE) else psutil.STATUS_RUNNING

    def get_cpu_times(process, get_host_cpu_times=process_class.cpu_times):
        return get_host_cpu_times(process)._replace(children_user=0.0, children_system=0.0)

    def deny_connection_list(kind="inet"):
        raise psutil.AccessDenied

    process_class.status, process_class.cpu_times = get_status, get_cpu_times
    psutil.net_connections = deny_connection_list
    del process_class.memory_maps
    for name in ("cmdline", "environ"):  # giampaolo/psutil#2854
        restrict(name, raises_system_error=True)
    for name in ("cpu_times", "cwd", "memory_info", "net_connections", "open_files"):
        restrict(name, raises_system_error=False)


_lower_open_file_limit()
if not sys.flags.no_site:  # a runner has no psutil
    _patch_psutil()
