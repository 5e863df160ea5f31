"""Builds a copy of devkit whose `operating_system` module behaves as on macOS.

With the copy on PYTHONPATH, commands and the daemon import it. A runner ignores PYTHONPATH, but is started from the
package of the command that launches it. So the product needs no switch for tests.
"""

import shutil
from pathlib import Path

from tests.support.sandbox import REPO


def build_package(output_directory):
    package = shutil.copytree(REPO / "devkit", output_directory / "devkit")
    module = package / "core/operating_system.py"
    shutil.copy(module, package / "host_operating_system.py")
    module.write_text(module.read_text() + Path(__file__).with_name("stand_in.py").read_text())
    for name in ("skills", "templates"):
        (output_directory / name).symlink_to(REPO / name)
    return output_directory
