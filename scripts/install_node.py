"""Links Node 26 into .venv, for the tests. It comes from conda-forge, as it does for `devkit setup`."""

import sys
from pathlib import Path

from devkit.core.context import Caller
from devkit.provision import conda

venv = Path(sys.prefix)
programs = conda.install_package(
    "nodejs",
    lambda versions: next((each for each in versions if each.startswith("26.")), None),
    venv / "node",
    Caller.get_current(),
)
for name in ("node", "npm", "npx"):
    (venv / "bin" / name).unlink(missing_ok=True)
    (venv / "bin" / name).symlink_to(programs / name)
