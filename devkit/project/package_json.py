"""Reads `package.json`."""

from pathlib import Path

from msgspec import Struct

from devkit.core import text_file
from devkit.project.json_object import parse_json_object


class PackageJson(Struct, frozen=True):
    scripts: dict[str, str]
    dependencies: dict[str, str]  # the version range of each, `devDependencies` included
    package_manager: str  # such as `pnpm@10.1.0`
    node_range: str  # `engines.node`


def read_package_json(directory: Path) -> PackageJson:
    """A missing file or a value of the wrong type reads as empty. Raises UsageError if the file cannot be parsed."""
    path = directory / "package.json"
    document = parse_json_object(text_file.read_text(path) or "{}", str(path))

    def get_strings(key: str) -> dict[str, str]:
        table = document.get(key)
        items = table.items() if isinstance(table, dict) else ()
        return {name: value for name, value in items if isinstance(value, str)}

    return PackageJson(
        scripts=get_strings("scripts"),
        dependencies=get_strings("devDependencies") | get_strings("dependencies"),
        package_manager=str(document.get("packageManager", "")),
        node_range=get_strings("engines").get("node", ""),
    )
