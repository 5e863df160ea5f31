"""The files of a repository that say how to set up a machine for it."""

from pathlib import Path

SETUP_SCRIPT = ".agents/setup"
RESUME_SCRIPT = ".agents/resume"
MISE_FILES = (
    "mise.toml",
    ".mise.toml",
    "mise/config.toml",
    ".mise/config.toml",
    ".config/mise.toml",
    ".config/mise/config.toml",
    ".tool-versions",
)


def uses_mise(root: Path) -> bool:
    return any((root / name).is_file() for name in MISE_FILES)
