"""Lints and type-checks the JavaScript under devkit/, or under the directories given as arguments.

Each directory is checked alone, because its scripts are concatenated and share one scope. A `.d.ts` file beside them
declares what the page or the loader provides.
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
TOOLS = ROOT / "scripts/javascript"
PAGE_OPTIONS = ["--lib", "esnext,dom", "--module", "preserve", "--moduleDetection", "legacy"]
NODE_OPTIONS = ["--lib", "esnext", "--module", "nodenext", "--types", "node"]
COMMON_OPTIONS = ["--allowJs", "--checkJs", "--noEmit", "--skipLibCheck", "--strict", "false", "--target", "esnext"]


def run_tool(name: str, *arguments: str | Path) -> bool:
    return subprocess.run([TOOLS / "node_modules/.bin" / name, *arguments], cwd=ROOT, timeout=300).returncode == 0


def check_types(directory: Path) -> bool:
    node_files, page_files = sorted(directory.glob("*.[cm]js")), sorted(directory.glob("*.js"))
    common = [*COMMON_OPTIONS, "--typeRoots", TOOLS / "node_modules/@types", *directory.glob("*.d.ts")]
    groups = [(NODE_OPTIONS, node_files), (PAGE_OPTIONS, page_files)]
    results = [run_tool("tsc", *common, *options, *files) for options, files in groups if files]
    return all(results)


def main(roots: list[Path]) -> int:
    directories = {path.parent for root in roots for pattern in ("*.js", "*.[cm]js") for path in root.rglob(pattern)}
    results = [run_tool("oxlint", "--config", TOOLS / "oxlintrc.json", "--format", "unix", "--deny-warnings", *roots)]
    results += [check_types(directory) for directory in sorted(directories)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main([Path(argument).resolve() for argument in sys.argv[1:]] or [ROOT / "devkit"]))
