"""Everything that `import devkit` offers."""
# ruff: noqa: F403

from devkit.api.automation import *
from devkit.api.diagnostics import *
from devkit.api.image import *
from devkit.api.logs import *
from devkit.api.preflight import *
from devkit.api.proof import *
from devkit.api.provision import *
from devkit.api.scaffold import *
from devkit.api.services import *
from devkit.api.shot import *
from devkit.core.errors import *
