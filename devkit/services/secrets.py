"""Gives a checkout its `.env.local`: generates `secrets`, and fetches `required` keys from the main worktree."""

import os
from typing import NamedTuple

from devkit.core import text_file
from devkit.core.errors import UsageError
from devkit.project import Project, envfile, git
from devkit.project.checkout import FRAMEWORK_ENV_FILES
from devkit.services.env_exports import EnvExports
from devkit.services.inherited_env import get_caller_env


class SecretsPlan(NamedTuple):
    creates_file: bool
    keys_to_generate: list[str]
    values_to_copy: dict[str, str]  # from the main worktree, quoted for an env file
    unavailable_keys: list[str]  # `required` keys that have no value there either

    @property
    def has_work(self) -> bool:
        return bool(self.creates_file or self.keys_to_generate or self.values_to_copy)


def list_missing_keys(project: Project, keys: list[str]) -> list[str]:
    """Return those of `keys` that no service would receive a value for."""
    if not keys:
        return []
    exports = EnvExports(project, get_caller_env(project))
    directories = {service.cwd for service in project.config.services.values()}
    environments = [exports.resolve_entries(directory, {}) | exports.caller_env for directory in directories]
    return [key for key in dict.fromkeys(keys) if not any(values.get(key) for values in environments)]


def list_missing_file_notes(project: Project) -> list[str]:
    names = [name for name in project.config.env_files if name not in FRAMEWORK_ENV_FILES]
    return [f"{name} is in env_files, but is missing" for name in names if not (project.root / name).exists()]


def plan_secrets(project: Project) -> SecretsPlan:
    """Return what `provision_secrets` would write. This only reads."""
    path = project.root / envfile.LOCAL_FILE
    required_keys = list_missing_keys(project, project.config.required)
    values_to_copy = _read_main_worktree_values(project, required_keys)
    return SecretsPlan(
        creates_file=not os.path.lexists(path) and not git.is_tracked(path),
        keys_to_generate=[
            key for key in list_missing_keys(project, project.config.secrets) if key not in required_keys
        ],
        values_to_copy=values_to_copy,
        unavailable_keys=[key for key in required_keys if key not in values_to_copy],
    )


def check_required_keys(project: Project, plan: SecretsPlan) -> None:
    if keys := plan.unavailable_keys:
        raise UsageError(
            "required-missing",
            f"no value for {', '.join(keys)}, which only a person can supply",
            f"ask for it, and add {keys[0]}=… to {project.format_path(project.root / envfile.LOCAL_FILE)}",
        )


def provision_secrets(project: Project, *, need_required: bool = True) -> list[str]:
    """Write the missing keys and return notes on them. With `need_required`, raise if a required key has no value.

    Hold the checkout's lock.
    """
    plan, notes = plan_secrets(project), list_missing_file_notes(project)
    project.add_git_excludes()
    if plan.has_work:
        notes += _write_secrets(project, plan)
    if need_required:
        check_required_keys(project, plan)
    return notes


def _write_secrets(project: Project, plan: SecretsPlan) -> list[str]:
    path, notes = project.root / envfile.LOCAL_FILE, []
    values = plan.values_to_copy | {key: os.urandom(32).hex() for key in plan.keys_to_generate}
    if not plan.creates_file and git.is_tracked(path):
        raise UsageError(
            "env-file-tracked",
            f"git tracks {envfile.LOCAL_FILE}, so devkit will not write {', '.join(values)} into it",
            f"git rm --cached {envfile.LOCAL_FILE}",
        )
    if not path.exists():
        notes.append(f"created {envfile.LOCAL_FILE}")
    text_file.read_text(path, errors="replace")  # raises for a file in which the appended keys could not be read
    envfile.append_raw_values(path, values)
    vars(project).pop("mask", None)
    if plan.keys_to_generate:
        notes.append(f"generated {', '.join(plan.keys_to_generate)} in {envfile.LOCAL_FILE}")
    if plan.values_to_copy:
        notes.append(f"copied {', '.join(plan.values_to_copy)} from the main checkout's {envfile.LOCAL_FILE}")
    return notes


def _read_main_worktree_values(project: Project, keys: list[str]) -> dict[str, str]:
    """Return the values of `keys` in the main worktree's `.env.local`, quoted for an env file."""
    repository = project.repository
    if (
        not keys
        or not repository
        or repository.common_directory == repository.git_directory
        or repository.common_directory.name != ".git"
    ):
        return {}
    path = repository.common_directory.parent / project.root.relative_to(repository.worktree_root) / envfile.LOCAL_FILE
    entries = envfile.read_entries(path, strict=False)
    values, raw_values = envfile.resolve_entries(entries, get_caller_env(project), strict=False), {}
    for entry in entries:
        if entry.key in keys and values.get(entry.key):
            # Copied as written, a value means the same to every loader, unless it refers to keys that stay behind.
            is_self_contained = envfile.resolve_entries([entry], {}, strict=False).get(entry.key) == values[entry.key]
            raw_values[entry.key] = entry.raw_value if is_self_contained else envfile.quote_value(values[entry.key])
    return raw_values
