"""An app that `init` has detected in a repository."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from devkit.frameworks.descriptor import AppRole, DatabaseSetup, Framework
from devkit.scaffold.installs import InstallSpec


class DetectedApp(Struct, frozen=True, kw_only=True):
    """Its commands run in `directory`, and contain no placeholder."""

    framework: Framework
    directory: Path
    role: AppRole  # differs from the framework's if, for example, Vite serves only assets
    command: str
    install: InstallSpec
    database: DatabaseSetup = DatabaseSetup()
    check_commands: Sequence[str] = ()
    secrets: Sequence[str] = ()
    notes: Sequence[str] = ()

    @property
    def stack(self) -> str:
        return self.framework.name
