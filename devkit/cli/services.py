"""The commands that start, show and stop services."""

import os
import shlex
import signal
import sys

import msgspec

from devkit.cli.parser import Arguments, CommandGroup, ExecRequest, HandlerResult, Parser
from devkit.core.errors import UsageError
from devkit.core.result import Result
lazy from devkit.api import logs, services
lazy from devkit.cli.logs import print_lines
lazy from devkit.core.log import reader
lazy from devkit.project import Project
lazy from devkit.services import attach, status


def register(commands: CommandGroup) -> None:
    parser = commands.add_command(
        "ensure", "reuse, restart or start the services until everything answers", _run_ensure, warm=True
    )
    _add_service_names(parser)
    parser.add_argument("--strict-port", action="store_true", help="fail if the base port is taken")
    parser.add_argument("--no-restart", action="store_true", help="fail where a running service needs a restart")
    parser = commands.add_command("status", "show the state of each service", _run_status, warm=True)
    parser.add_argument("--all", action="store_true", help="of every checkout")
    parser = commands.add_command("stop", "stop services or tasks; data and ports are kept", _run_stop)
    _add_service_names(parser)
    parser.add_argument("--all", action="store_true", help="of every checkout")
    _add_service_names(commands.add_command("restart", "restart services, whatever their state", _run_restart))
    commands.add_command("reset", "drop a managed database and seed it again", _run_reset).add_argument(
        "service", metavar="SERVICE"
    )
    commands.add_command("up", "ensure, stream the log, and stop everything on exit", _run_up)
    parser = commands.add_command("url", "print the URL to open", _run_url, warm=True)
    parser.add_argument("service", nargs="?", metavar="SERVICE")
    commands.add_command("env", "print ports and URLs as shell exports", _run_env, warm=True)
    parser = commands.add_command(
        "exec", "run a command with the ports, URLs and .env.local", _run_exec, warm=True, takes_command=True
    )
    parser.add_argument("command", nargs="*", metavar="-- COMMAND")
    parser = commands.add_command(
        "task", "run long work in a window of its own, or look at it", _run_task, takes_command=True
    )
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--wait", action="store_true", help="until it ends; exit 1 if it failed")
    parser.add_argument("--timeout", type=float, default=3600, metavar="SECONDS", help="of --wait (3600)")
    parser.usage = "devkit task NAME [--wait] [--timeout SECONDS] [--json] [-- COMMAND]"
    parser = commands.add_command("attach", "open the tmux window of a service or task", _run_attach)
    parser.add_argument("service", nargs="?", metavar="SERVICE")
    parser = commands.add_command("gc", "end the processes and leases of deleted checkouts", _run_gc)
    parser.add_argument("--databases", action="store_true", help="also move their databases to the trash, for 14 days")
    parser.add_argument("--restore", action="store_true", help="move the databases in the trash back")


def _add_service_names(parser: Parser) -> None:
    parser.add_argument("services", nargs="*", metavar="SERVICE", help="default: all")


def _run_ensure(args: Arguments) -> HandlerResult:
    return services.prepare_ensure(args.services, strict_port=args.strict_port, no_restart=args.no_restart)


def _run_status(args: Arguments) -> Result:
    return services.status_all() if args.all else services.status()


def _run_stop(args: Arguments) -> Result:
    if args.all and args.services:
        args.parser.error("--all stops every checkout, and takes no names")
    return services.stop_all() if args.all else services.stop(*args.services)


def _run_restart(args: Arguments) -> Result:
    return services.restart(*args.services)


def _run_reset(args: Arguments) -> Result:
    return services.reset(args.service)


def _run_url(args: Arguments) -> Result:
    return services.url(args.service)


def _run_env(args: Arguments) -> Result:
    return services.env()


def _run_gc(args: Arguments) -> Result:
    return services.gc(databases=args.databases, restore=args.restore)


def _run_task(args: Arguments) -> Result:
    return services.task(args.name, args.command, wait=args.wait, timeout=args.timeout)


def _run_exec(args: Arguments) -> ExecRequest:
    if not args.command or not args.command[0]:
        args.parser.error("give the command after --")
    return ExecRequest(args.command, services.exec_env(command=shlex.join(args.command)))


def _run_attach(args: Arguments) -> ExecRequest:
    command = attach.build_attach_command(Project.load(), args.service)
    if not sys.stdin.isatty():
        raise UsageError("no-terminal", "attach needs a terminal", "devkit logs -f")
    return ExecRequest(command, dict(os.environ))


def _run_up(args: Arguments) -> int:
    project, exit_signals = Project.load(), (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    for number in exit_signals:
        signal.signal(number, signal.default_int_handler)
    cursor = reader.get_end_cursor(project.log_path)
    try:
        result = services.ensure()
        print(msgspec.json.encode(result.json()).decode() if args.json else result.text(), flush=True)
        for count, lines in enumerate(logs.follow_logs(cursor)):
            print_lines(lines, args.json)
            if count % 5 == 4 and not status.check_still_running(project):
                break
    except KeyboardInterrupt:
        pass
    finally:
        for number in exit_signals:
            signal.signal(number, signal.SIG_IGN)
        if not isinstance(sys.exception(), UsageError):  # a wrong config is no reason to end what was running
            project.context.report_progress(services.stop().text())
    return 0
