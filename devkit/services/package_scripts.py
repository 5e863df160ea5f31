"""Finds the database URLs that a package's command could use where the Node guard cannot see the connection."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from devkit.frameworks import registry
from devkit.project import envfile, shell_syntax
from devkit.project.package_json import read_package_json

# The Node guard compiles this pattern too, so it uses only syntax that JavaScript shares.
DATABASE_URL = re.compile(
    r"\b(?:postgres(?:ql)?|prisma|mysql|mariadb|mongodb|sqlserver|libsql)(?:\+\w+)?://[^\s\"'`\\]+", re.I
)
_COMMAND_PREFIXES = ("--", "npx", "cross-env")  # the next word is a program
_NESTED_COMMAND = re.compile(r"[&;|(\n]|\s--\s|\b(?:npx|cross-env)\s")
_PROGRAM_NAME = re.compile(r"[\w./@-]+")
_HOST_VARIABLE = re.compile(r"(PG|POSTGRES_|DB_|DATABASE_)HOST")
_OVERRIDES_ENVIRONMENT = re.compile(r"overr?(?:ide|load)|\bsource\s|(?<!\S)(?:\.|-o)\s|\bexport\s+\$")
_GUARDED_PROGRAMS = {"node", "npm", "npx", "pnpm", "yarn", "cd", "echo", "true", "exit", "rm", "mkdir", "sleep"}
_MAX_SCRIPT_BYTES = 1_000_000


class ConfiguredUrl(NamedTuple):
    variable: str  # empty for a URL that is written in a script or schema
    url: str


def list_unguarded_urls(command: str, directory: Path, env: Mapping[str, str]) -> list[ConfiguredUrl]:
    """List the URLs in a database tool's datasource and, if `command` runs anything but Node, all that it can read."""
    tool_files = (name for framework in registry.FRAMEWORKS for name in framework.migrations.env_files)
    urls, files = [], [directory / name for name in (".env", *tool_files)]
    for migrations, datasource in registry.list_datasources(directory):
        # For a computed datasource, the Node guard reads the URL from the arguments of the tool's engine.
        if re.match(migrations.generated_pattern, command) and not datasource.is_computed:
            values = {**dict(_read_variables(files)), **env}
            urls += [ConfiguredUrl(key, literal or values.get(key, "")) for key, literal in datasource.urls]
    scripts = read_package_json(directory).scripts
    bodies = _list_reachable_scripts(command, scripts)
    script = "\n".join(bodies)
    programs = (program for body in bodies for program in _list_program_names(body, scripts))
    if "NODE_OPTIONS=" in script or not all(_is_guarded(program, directory, env) for program in programs):
        urls += _list_readable_urls(script, directory, files, env)
    return [each for each in urls if each.url and not each.url.startswith("$")]


def _list_readable_urls(script: str, directory: Path, files: list[Path], env: Mapping[str, str]) -> list[ConfiguredUrl]:
    """List the URLs in `script`, in the files that it names, in `env` and in the env `files`."""
    named_files = [directory / word for word in set(re.findall(r"[\w./-]+", script))]
    env_files = [path for path in named_files if ".env" in path.name]
    script += "".join(f"\n{_read_script(path)}" for path in named_files if path not in env_files)
    file_variables = _read_variables([*files, directory / ".env.local", directory / ".env.development", *env_files])
    may_override = _OVERRIDES_ENVIRONMENT.search(script)
    variables = [*((key, value) for key, value in file_variables if may_override or key not in env), *env.items()]
    return [
        *(ConfiguredUrl(key, value) for key, value in variables if DATABASE_URL.match(value)),
        *_join_hosts_and_ports(dict(variables)),
        *(ConfiguredUrl("", url) for url in DATABASE_URL.findall(script)),
    ]


def _list_reachable_scripts(command: str, scripts: Mapping[str, str]) -> list[str]:
    """Return `command` and the body of each of `scripts` that it could run, hooks included.

    Any word that names a script counts. `project.programs` follows only known launchers, and a guard must miss none.
    """
    bodies, remaining = [command], dict(scripts)
    for body in bodies:
        for name in re.findall(r"[\w:.-]+", body):
            if name in remaining:
                bodies += [remaining.pop(prefix + name, "") for prefix in ("pre", "", "post")]
    return bodies


def _list_program_names(script: str, package_scripts: Mapping[str, str], *, is_argument: bool = False) -> Iterator[str]:
    """Yield each word of `script` in command position, also inside a quoted argument that contains commands."""
    for operator, words in shell_syntax.parse_commands(script):
        is_program = bool(operator) or not is_argument
        for index, word in enumerate(words):
            if word != script and _NESTED_COMMAND.search(word):
                yield from _list_program_names(word, package_scripts, is_argument=True)
            if is_program and shell_syntax.is_assignment(word):
                continue
            following = words[index + 1 : index + 3]
            is_launcher = word == "bun" and following[:1] == ("run",) and following[-1] in package_scripts
            # An argument may be code or a pattern, as in `require('./a')`, which has no bare program name.
            is_literal = is_argument and not re.search(rf"""(?<!["']){re.escape(word)}""", script)
            if is_program and not (is_launcher or is_literal) and _PROGRAM_NAME.match(word):
                yield word
            is_program = word in _COMMAND_PREFIXES


def _is_guarded(program: str, directory: Path, env: Mapping[str, str]) -> bool:
    if program in _GUARDED_PROGRAMS:
        return True
    if program in ("source", ".", "export", "eval", "bun", "bunx"):
        return False
    search_path = os.pathsep.join([str(directory / "node_modules/.bin"), env.get("PATH", os.defpath)])
    executable = str(directory / program) if "/" in program else shutil.which(program, path=search_path)
    # A program that is missing belongs to a dependency, which the step installs first.
    return not executable or bool(re.search(r"\A#!.*\b(node|tsx)\b|exec node ", _read_script(Path(executable))))


def _join_hosts_and_ports(variables: Mapping[str, str]) -> Iterator[ConfiguredUrl]:
    for key, host in variables.items():
        if host and (match := _HOST_VARIABLE.fullmatch(key)):
            yield ConfiguredUrl("", f"postgresql:///?host={host}&port={variables.get(f'{match[1]}PORT', '')}")


def _read_variables(files: list[Path]) -> list[tuple[str, str]]:
    return [(entry.key, entry.value) for file in files for entry in envfile.read_entries(file, strict=False)]


def _read_script(path: Path) -> str:
    if not os.path.isfile(path):
        return ""
    with path.open("rb") as file:
        return file.read(_MAX_SCRIPT_BYTES).decode(errors="replace")
