"""A snapshot of a checkout for one command. Load it again to see later changes."""

import itertools
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from devkit.core import paths, storage
from devkit.core.context import Caller, OptionalPath
from devkit.core.errors import UsageError, find_closest_match
from devkit.core.log import writer
from devkit.core.masking.detection import is_random
from devkit.core.masking.masker import Masker, collect_secret_values
from devkit.core.masking.typed_secrets import ReloadingMasker
from devkit.project import config_sources, env_discovery, envfile, git, identity
from devkit.project.config import Config

LOG_FILE = ".amp/in/server.log"
PORTS_FILE = ".amp/dev-ports.json"
# Loaded by frameworks themselves, lowest precedence first. devkit watches them and does not export them.
FRAMEWORK_ENV_FILES = (".env", ".env.development", envfile.LOCAL_FILE, ".env.development.local")
_VARIABLE_REFERENCE = re.compile(r"(\$|%24)(\{\w+\}|%7B\w+%7D|[A-Z_]+)")


def get_checkouts_state_directory(context: Caller) -> Path:
    """Return the directory that has a state directory for each checkout of this user."""
    return Path(paths.get_state_directory(context.env)).resolve() / "checkouts"


class Checkout:
    def __init__(self, root: Path, context: Caller, repository: git.Repository | None) -> None:
        self.root = root
        self.context = context
        self.repository = repository
        self.log_path = root / LOG_FILE
        self.artifacts_directory = root / ".amp/in/artifacts"

    @staticmethod
    def discover(cwd: OptionalPath = None) -> Checkout:
        """Return the checkout of `cwd` without its config: the project's root, else the worktree's, else `cwd`."""
        context = Caller.get_current(cwd)
        repository = git.find_repository(context.cwd)
        default_root = repository.worktree_root if repository else context.cwd
        return Checkout(config_sources.find_root(context.cwd, repository) or default_root, context, repository)

    @cached_property
    def id(self) -> str:
        return identity.get_checkout_id(self.root, self.repository, get_checkouts_state_directory(self.context).parent)

    @cached_property
    def state_directory(self) -> Path:
        """This checkout's directory in the per-user state, created on first use."""
        directory = get_checkouts_state_directory(self.context) / self.id
        try:
            recorded_root = (directory / "root").read_bytes()
        except FileNotFoundError:
            recorded_root = None
        if recorded_root != bytes(self.root):
            storage.make_private_directory(directory.parent.parent)
            storage.make_private_directory(directory.parent)
            storage.write_atomically(
                storage.make_private_directory(directory) / "inode", b"%d" % self.root.stat().st_ino
            )
            storage.write_atomically(directory / "root", bytes(self.root))
        return directory

    @property
    def host_label(self) -> str:
        """A host name label that no other checkout has."""
        return f"{re.sub(r'[^a-z0-9]+', '-', self.root.name.lower()).strip('-')[:40] or 'app'}-{self.id[:6]}"

    @cached_property
    def mask(self) -> Masker:
        return ReloadingMasker(self._collect_secrets([], set()), self.state_directory)

    def _collect_secrets(self, files: list[Path], declared_keys: set[str]) -> set[str]:
        values = collect_secret_values(self.context.env, declared_keys)
        discovered = env_discovery.find_env_files(self.root)
        examples = set(filter(env_discovery.is_example_file, discovered))
        env_files = dict.fromkeys(
            [*envfile.list_files(self.root), *(path for path in discovered if path not in examples), *files]
        )
        values |= self._read_secrets(env_files, declared_keys)
        values |= set(filter(is_random, self._read_secrets(examples, declared_keys)))  # the rest are placeholders
        # A run records the secrets of the shell that started it, which this command's environment may lack.
        for path in (*self.state_directory.glob("databases/*/password"), *self.state_directory.glob("runs/*/secrets")):
            with suppress(FileNotFoundError):  # the run has just been stopped
                values.add(path.read_text(errors="replace"))
        return values

    def _read_secrets(self, files: Iterable[Path], declared_keys: set[str]) -> set[str]:
        return {
            secret
            for key, candidates in envfile.read_candidates(files, self.context.env).items()
            for value in candidates
            for secret in collect_secret_values({key: value}, declared_keys)
            if not _VARIABLE_REFERENCE.fullmatch(secret)
        }

    def append_log(self, tag: str, text: str) -> None:
        writer.append_lines(self.log_path, tag, text, self.mask)

    def add_git_excludes(self) -> None:
        if self.repository:
            git.add_exclude_patterns(
                self.repository, [envfile.LOCAL_FILE, f"**/{PORTS_FILE}", "**/.amp/in/", "**/.amp/.draft-*"]
            )

    def reserve_artifact(self, stem: str, suffix: str) -> Path:
        """Create an empty artifact under an unused name, and return its path. With no `suffix` it is a directory."""
        self.add_git_excludes()
        self.artifacts_directory.mkdir(parents=True, exist_ok=True)
        existing_names = set(os.listdir(self.artifacts_directory))
        for number in itertools.count(1):
            if (name := f"{stem}-{number}{suffix}" if number > 1 else stem + suffix) not in existing_names:
                path = self.artifacts_directory / name
                try:
                    if suffix:
                        path.touch(exist_ok=False)
                    else:
                        path.mkdir()
                except FileExistsError:
                    continue
                break
        return path

    def write_artifact(self, stem: str, suffix: str, data: bytes) -> Path:
        """Write `data` under a name that overwrites nothing. If that fails, no file is left."""
        path = self.reserve_artifact(stem, suffix)
        try:
            storage.write_atomically(path, data, 0o644)
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        return path

    def format_path(self, path: Path) -> str:
        """Return `path` in a form that is valid in the command's working directory."""
        at_root = self.context.cwd == self.root and path.is_relative_to(self.root)
        return str(path.relative_to(self.root) if at_root else path)


class Project(Checkout):
    def __init__(self, checkout: Checkout, source: str, config: Config) -> None:
        super().__init__(checkout.root, checkout.context, checkout.repository)
        self.config_source = source
        self.config = config
        self.front_service = config.get_front_service()

    @staticmethod
    def load(cwd: OptionalPath = None) -> Project:
        checkout = Checkout.discover(cwd)
        if detected := config_sources.detect_config(checkout.root):
            return Project(checkout, *detected)
        raise UsageError(
            "no-project",
            f"{checkout.context.cwd} is not in a project: found no {config_sources.describe_sources()}",
            "cd into your project, or run `devkit init` there",
        )

    def validate_service_names(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.config.services:
                service_names = list(self.config.services)
                suggestion = find_closest_match(name, service_names)
                choices = f", of {', '.join(service_names)}" if 1 < len(service_names) <= 8 else ""
                raise UsageError(
                    "unknown-service",
                    f"{self.config_source} has no service {name!r}; the nearest is {suggestion!r}{choices}",
                    "devkit status",
                )

    @cached_property
    def mask(self) -> Masker:
        config = self.config
        directories = {service.cwd for service in config.services.values()} - {"."}
        files = [self.root / name for name in config.env_files]
        files += [path for directory in directories for path in envfile.list_files(self.root / directory)]
        declared_keys = {*config.secrets, *config.required}
        values = self._collect_secrets(files, declared_keys)
        for service in config.services.values():
            values |= collect_secret_values({key: str(value) for key, value in service.env.items()}, declared_keys)
        return ReloadingMasker(values, self.state_directory)
