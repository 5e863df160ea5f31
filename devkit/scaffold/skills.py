"""Copies devkit's skills into a repo, and updates a copy unless the user has edited it."""

from pathlib import Path
from typing import Literal

import msgspec

from devkit.core import paths, storage
from devkit.scaffold.change_plan import ChangePlan, UnsupportedFileError, compute_fingerprint, read_raw_text

SKILLS_DIRECTORY = ".agents/skills"
RECORD_FILE = ".agents/devkit-skills.json"
SkillState = Literal["missing", "current", "stale", "edited"]


class SkillsRecord(storage.VersionedStruct):
    """What devkit wrote: the fingerprint of each file, by skill. Committed, so that any clone can update them."""

    skills: dict[str, dict[str, str]] = {}


def list_skill_names() -> list[str]:
    return sorted(file.parent.name for file in Path(paths.get_bundled_directory("skills")).glob("*/SKILL.md"))


def get_skill_states(root: Path) -> dict[str, SkillState]:
    record = storage.load_struct(root / RECORD_FILE, SkillsRecord) or SkillsRecord()
    return {
        name: _get_skill_state(root / SKILLS_DIRECTORY / name, _read_bundled_skill(name), record.skills.get(name, {}))
        for name in list_skill_names()
    }


def install_skills(plan: ChangePlan) -> None:
    previous_record = (storage.load_struct(plan.root / RECORD_FILE, SkillsRecord) or SkillsRecord()).skills
    new_record = dict(previous_record)
    for name, state in get_skill_states(plan.root).items():
        if state == "edited":
            plan.record_change(
                f"{SKILLS_DIRECTORY}/{name}", "kept", "it differs from what devkit wrote; delete it to get devkit's"
            )
            continue
        files = _read_bundled_skill(name)
        new_record[name] = {file: compute_fingerprint(text) for file, text in files.items()}
        for file in sorted(
            {*files, *(previous_record.get(name, {}).keys() & _list_files(plan.root / SKILLS_DIRECTORY / name))}
        ):
            _copy_file(plan, f"{SKILLS_DIRECTORY}/{name}/{file}", files.get(file))
    text = msgspec.json.format(msgspec.json.encode(SkillsRecord(skills=new_record))).decode() + "\n"
    plan.edit_file(RECORD_FILE, lambda old: old if old and new_record == previous_record else text)


def _copy_file(plan: ChangePlan, name: str, text: str | None) -> None:
    def update_text(old: str | None) -> str | None:
        return old if old and text and compute_fingerprint(old) == compute_fingerprint(text) else text

    plan.edit_file(name, update_text, executable=(text or "").startswith("#!"))


def _list_files(directory: Path) -> list[str]:
    files = (path for path in sorted(directory.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    return [str(path.relative_to(directory)) for path in files]


def _read_bundled_skill(name: str) -> dict[str, str]:
    directory = Path(paths.get_bundled_directory("skills"), name)
    return {file: (directory / file).read_text(encoding="utf-8") for file in _list_files(directory)}


def _get_skill_state(
    directory: Path, bundled_texts: dict[str, str], recorded_fingerprints: dict[str, str]
) -> SkillState:
    bundled_fingerprints = {file: compute_fingerprint(text) for file, text in bundled_texts.items()}
    try:
        texts = {file: read_raw_text(directory / file) for file in {*bundled_fingerprints, *recorded_fingerprints}}
    except UnsupportedFileError:
        return "edited"
    actual_fingerprints = {file: compute_fingerprint(text) for file, text in texts.items() if text is not None}
    if any(
        fingerprint not in (bundled_fingerprints.get(file), recorded_fingerprints.get(file))
        for file, fingerprint in actual_fingerprints.items()
    ):
        return "edited"
    return "current" if actual_fingerprints == bundled_fingerprints else "stale" if actual_fingerprints else "missing"
