from devkit.cli.parser import Arguments, CommandGroup
from devkit.core.result import Result
lazy from devkit.api.diagnostics import doctor


def register(commands: CommandGroup) -> None:
    commands.add_command("doctor", "check the tools, config, ignore rules, skills and AGENTS.md files", _run_doctor)


def _run_doctor(args: Arguments) -> Result:
    return doctor()
