"""Dev servers, sign-in, screenshots and one log for coding agents.

The public names are listed in `devkit.public`. They load on first use, because every command and every
pane imports this file first.
"""

lazy from importlib import import_module, util

__version__ = "0.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from devkit.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # `from devkit import home` asks here first, and must not pay for the whole API.
        if name.startswith("__") or util.find_spec(f"{__name__}.{name}"):
            raise AttributeError(name)
        return getattr(import_module("devkit.public"), name)

    def __dir__() -> list[str]:
        return [name for name in dir(import_module("devkit.public")) if not name.startswith("_")]
