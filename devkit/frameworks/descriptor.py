"""The types of a descriptor. Every part of a `Framework` is optional, and each names the code that reads it.

A pattern is the source of a regular expression without inline flags: the registry joins and compiles patterns on first
use, so importing a descriptor compiles nothing. `{python}` at the start of a command is the app's interpreter.
"""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum, IntEnum, auto
from pathlib import Path
from typing import Literal

from msgspec import Struct

type Runtime = Literal["javascript", "python", "ruby", "php", "other"]
# `restart` replaces the serving process some time after an edit; `live` serves the edit from the same process.
type ReloadMode = Literal["restart", "live"]

PYTHON_PLACEHOLDER = "{python}"


class AppRole(IntEnum):
    """Of several apps, `init` puts the one with the lowest value behind the proxy."""

    FRONTEND = auto()
    SERVER_RENDERED = auto()
    API = auto()
    AUXILIARY = auto()


class Dialect(Enum):
    """How a loader of env files reads comments, escapes and `$`."""

    DEVKIT = auto()  # for a file that no loader reads: accepts the syntax of all the others
    PYTHON = auto()  # python-dotenv: `${X}` expands, in any quotes
    NODE = auto()  # dotenv and `node --env-file`: no expansion, and any unquoted `#` starts a comment
    NODE_EXPAND = auto()  # the same with dotenv-expand, as in Vite and Next.js: `$X` expands, in any quotes
    LITERAL = auto()  # django-environ and python-decouple: no expansion and no inline comments


class AppSource(Struct, frozen=True, kw_only=True):
    """What `init` passes to `EntryFile.inspect_app`."""

    directory: Path  # contains the entry file
    file_names: Mapping[Path, set[str]]  # of each source directory under `directory`
    manifest_text: str  # the Python manifests and lock files, in lower case


class DatabaseSetup(Struct, frozen=True, kw_only=True):
    """How to create an app's tables. `Migrations.generated_pattern` must match both commands."""

    migrate_command: str = ""
    migration_globs: Sequence[str] = ()
    seed_command: str = ""
    uses_postgres: bool = False  # the app reads its database's URL from a variable and has a PostgreSQL driver
    url_variables: Sequence[str] = ()  # other than DATABASE_URL
    generated_paths: Sequence[str] = ()  # created by the migration, and to be ignored by git


class AppSettings(Struct, frozen=True, kw_only=True):
    """What `EntryFile.inspect_app` returns."""

    requirements: tuple[str, ...] = ()  # the Python packages to install if the app has no manifest
    test_command: str = ""
    database: DatabaseSetup = DatabaseSetup()
    notes: Sequence[str] = ()


class EntryFile(Struct, frozen=True, kw_only=True):
    """Detects an app by a file. Zero-config detection runs on every command, so it tests only that `path` exists."""

    path: str
    dev_command: str
    content_pattern: str = ""  # `init` also requires this in the file, in any case
    inspect_app: Callable[[AppSource], AppSettings] | None = None


class AppObject(Struct, frozen=True, kw_only=True):
    """The variable or factory function in `file` that yields a Python app."""

    project_directory: Path
    file: Path
    name: str
    is_factory: bool


class AppClass(Struct, frozen=True, kw_only=True):
    """Detects a Python app, for `init`, by a module that imports `module` and instantiates `name`."""

    module: str
    name: str
    requirements: Mapping[str, str]  # each package that the dev command needs, and its pattern in a manifest
    build_dev_command: Callable[[AppObject], str]


class PortFlag(Struct, frozen=True, kw_only=True):
    """How to pass $PORT to the last command of a package script."""

    names: tuple[str, ...] = ("--port", "-p")  # devkit passes the first
    command_pattern: str = ""  # if it differs from that of the dev server
    overrides_script: bool = False  # pass it even if the script has the flag, since the last occurrence wins


class DevServer(Struct, frozen=True, kw_only=True):
    """A command that serves or runs source, and reloads it."""

    # Matches from the start of the program's name, less its directory and extension, followed by its arguments.
    command_pattern: str
    reload_mode: ReloadMode = "live"
    port_flag: PortFlag | None = None
    default_port: int | None = None  # `init` does not take a URL with this port for that of a backend
    identifies_app: bool = False  # to `init`, a package script that runs it is an app, even the `start` script
    service_arguments: str = ""  # appended by `init` for an `AUXILIARY` app


class EnvLoader(Struct, frozen=True, kw_only=True):
    """Env files that a program loads itself, which devkit therefore does not export."""

    files: tuple[str, ...]  # lowest precedence first; `{mode}` is `development` unless the arguments set it
    dialect: Dialect = Dialect.NODE_EXPAND
    argument_pattern: str = ""  # the program loads `files` only if this is found in its arguments
    has_modes: bool = False  # it takes `--mode`, a `build` subcommand and a directory operand
    is_optional: bool = False  # it loads `files` only if some library is installed
    sets_process_env: bool = True  # else it exposes only the keys with `public_env_prefixes`
    import_pattern: str = ""  # names of JavaScript modules whose import loads `files`
    gem: str = ""  # a Gemfile that lists it loads `files`
    config_files: tuple[str, ...] = ()  # searched with `directory_pattern`
    directory_pattern: str = ""  # group 1 is another directory that `files` may be in


class EnvFileFlags(Struct, frozen=True, kw_only=True):
    """The flags with which a program names its env files. It may run another command after `--`."""

    names: tuple[str, ...]
    dialect: Dialect
    override_pattern: str = ""  # if found in its arguments, the files override exported variables


class Datasource(Struct, frozen=True, kw_only=True):
    """What the schema of a database tool says about its database."""

    schema_text: str
    uses_postgres: bool
    migrate_command: str
    urls: Sequence[tuple[str, str]]  # for each, the name of its variable or else its literal value
    is_computed: bool  # a config file may replace `urls`


class Migrations(Struct, frozen=True, kw_only=True):
    """What `init`, the database guard and the Procfile guard know about a migration tool."""

    command_pattern: str = ""  # found in a command that migrates and does not contain the word `migrate`
    directory: str = ""  # of the migration files of a Node app
    env_files: tuple[str, ...] = ()  # that it reads besides `.env`
    read_datasource: Callable[[Path], Datasource | None] | None = None
    # The next three match what every release of `init` has written. Extend them, and never narrow them.
    generated_pattern: str = ""  # the migrate and seed commands, after the interpreter
    generated_prepare_pattern: str = ""  # the migrate command, as it follows the install in `prepare`
    generated_watch_suffix: str = ""
    guard_script: str = ""  # in `services/guards`: runs the command for a Python tool


class LoginAdapter(Struct, frozen=True, kw_only=True):
    """A built-in value of `dev.login`."""

    name: str
    runtime: Runtime
    script: str  # in `auth/adapters`
    source_suffix: str  # of the files to search for `source_pattern`
    source_pattern: str
    command_pattern: str = ""  # found in the command line of the app's server
    binds_user_agent: bool = False  # a session is valid only with the User-Agent that created it
    survives_reload: bool = False  # no new sign-in is needed after the reloader replaces the server


class LogSignatures(Struct, frozen=True, kw_only=True):
    """Patterns for one line of a service's log. Any service may print them, so each must be specific."""

    reloader_crash: str = ""  # the app has exited, and its reloader waits for an edit
    reloader_pid_prefix: str = ""  # precedes the pid of a reloader that its arguments do not reveal
    request_path_prefix: str = ""  # precedes a space and the path of the request that failed
    traceback_header: str = ""  # starts a traceback that prints its innermost frame last
    frame: str = ""  # follows the indentation of a stack frame
    final_frame: str = ""  # a frame of a traceback that has no line after its frames
    continuation: str = ""  # continues a traceback after a `final_frame`
    library_path: str = ""  # found in a frame that is not the app's
    noise: str = ""  # a line to omit from a traceback


class Framework(Struct, frozen=True, kw_only=True):
    """A framework, or a tool that has only some of these parts."""

    name: str  # as `init` prints it
    runtime: Runtime = "javascript"
    programs: tuple[str, ...] = ()  # the names of its executables

    # Detection, by `project.config_sources` and `scaffold`.
    role: AppRole | None = None  # None for a tool, which is no app by itself
    npm_packages: tuple[str, ...] = ()  # a dependency on any of them detects it
    entry_file: EntryFile | None = None
    app_class: AppClass | None = None
    html_entry: str = ""  # for a bundler: without this file, it may serve only the assets of another app's pages
    config_glob: str = ""  # files that `init` searches for the URL of a backend
    service_name: str = "backend"  # for an app in the root that is not the front service
    list_secrets: Callable[[Mapping[str, str]], list[str]] | None = None  # from the versions of npm dependencies

    # Commands, by `project.dev_command`, `project.procfile` and `services.reloaders`.
    dev_server: DevServer | None = None
    reloader_variable: str = ""  # set to `true` in the process that its reloader restarts
    template_reload_seconds: float = 0  # how long that process may serve a cached template after an edit
    development_pattern: str = ""  # found only in a command for development
    production_pattern: str = ""  # found only in a command for production

    # Environment, by `project.env_loaders` and `services.environment`.
    default_env: Mapping[str, str] = {}  # for every service, since `make` or `turbo` may hide its framework
    env_loaders: tuple[EnvLoader, ...] = ()  # the first whose `argument_pattern` is found applies
    env_file_flags: EnvFileFlags | None = None
    public_env_prefixes: tuple[str, ...] = ()  # of the keys that it compiles into the browser's bundle

    migrations: Migrations = Migrations()
    login: LoginAdapter | None = None
    logs: LogSignatures = LogSignatures()
