import signal
import sys

from devkit.cli.parser import Arguments, CommandGroup
from devkit.core.result import Result
lazy from devkit.api.provision import provision_data, provision_guidance, provision_tools, resume, setup


def register(commands: CommandGroup) -> None:
    parser = commands.add_command(
        "setup", "run .agents/setup, unless it succeeded lately and nothing has changed", _run_setup
    )
    parser.add_argument("--force", action="store_true", help="run it in any case")
    parser.add_argument("--disposable", action="store_true", help="remember that this machine is thrown away after use")
    parser.add_argument("--guidance", action="store_true", help="describe the project in your user-level AGENTS.md")
    parser.add_argument("--timeout", type=float, default=1200, metavar="SECONDS", help="stop it after this (1200)")
    parser = commands.add_command(
        "resume", "run .agents/resume and bring back the services that were running", _run_resume
    )
    parser.add_argument("--background", action="store_true", help="for that script: only the services, and do not wait")

    steps = commands.add_group("provision", "the steps of .agents/setup")
    parser = steps.add_command(
        "tools", "install whichever of tmux, a browser, database servers and TOOLs are missing", _provision_tools
    )
    parser.add_argument("tools", nargs="*", metavar="TOOL", help="mise, node, python3, pnpm@10, yarn, bun, uv, poetry…")
    steps.add_command("data", "run each service's prepare and seed, and leave nothing running", _provision_data)
    parser = steps.add_command(
        "guidance", "on a disposable machine, describe the project in the user's AGENTS.md", _provision_guidance
    )
    parser.add_argument("--force", action="store_true", help="on any machine")


def _exit_on_termination_signals() -> None:
    """Raise SystemExit on SIGTERM and SIGHUP, so that `finally` blocks stop the command's child processes."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: sys.exit(128 + number))


def _run_setup(args: Arguments) -> Result:
    _exit_on_termination_signals()
    return setup(force=args.force, disposable=args.disposable, guidance=args.guidance, timeout=args.timeout)


def _run_resume(args: Arguments) -> Result:
    return resume(background=args.background)


def _provision_tools(args: Arguments) -> Result:
    return provision_tools(*args.tools)


def _provision_data(args: Arguments) -> Result:
    _exit_on_termination_signals()
    return provision_data()


def _provision_guidance(args: Arguments) -> Result:
    return provision_guidance(force=args.force)
