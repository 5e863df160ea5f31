"""Programs from conda-forge, which has every recent Node and Python for Linux and macOS and needs no root."""

import asyncio
import shutil
from collections.abc import Callable
from pathlib import Path

lazy import rattler

from devkit.core import storage
from devkit.core.context import Caller
from devkit.core.errors import MachineError

_CHANNELS = ["conda-forge"]
_INSTALL_TIMEOUT_SECONDS = 600


def install_package(
    package: str, select_version: Callable[[list[str]], str | None], cache_directory: Path, caller: Caller
) -> Path:
    """The `bin` directory of the version that `select_version` picks from a list that has the newest first."""
    with storage.lock_file(cache_directory / "lock", _INSTALL_TIMEOUT_SECONDS):
        # An installed version needs no download.
        markers = sorted(
            cache_directory.glob(f"{package}-*/complete"), key=lambda path: path.stat().st_mtime, reverse=True
        )
        if version := select_version([path.parent.name.removeprefix(f"{package}-") for path in markers]):
            return cache_directory / f"{package}-{version}/bin"
        try:
            return asyncio.run(
                asyncio.wait_for(
                    _download_package(package, select_version, cache_directory, caller), _INSTALL_TIMEOUT_SECONDS
                )
            )
        except MachineError:
            raise
        except Exception as error:  # the library's errors have no common base
            cause = str(error).strip() or "no answer in time"
            raise _create_install_error(package, f"could not get {package} from conda-forge: {cause}") from None


async def _download_package(
    package: str, select_version: Callable[[list[str]], str | None], cache_directory: Path, caller: Caller
) -> Path:
    gateway = rattler.Gateway(cache_dir=cache_directory / "index")
    repositories = await gateway.query(_CHANNELS, [rattler.Subdir.current(), "noarch"], [package], recursive=False)
    available = sorted({record.version for records in repositories for record in records}, reverse=True)
    version = select_version([text for text in map(str, available) if text.replace(".", "").isdigit()])
    if not version:
        raise _create_install_error(package, f"conda-forge has no {package} of a version that this project allows")
    caller.report_progress(f"==> Installing {package} {version} from conda-forge")
    prefix = cache_directory / f"{package}-{version}"
    shutil.rmtree(prefix, ignore_errors=True)
    virtual_packages = rattler.VirtualPackage.detect()
    records = await rattler.solve(
        _CHANNELS, [f"{package}=={version}"], gateway=gateway, virtual_packages=virtual_packages
    )
    await rattler.install(records, prefix, cache_dir=cache_directory / "packages", show_progress=False)
    (prefix / "complete").touch()
    return prefix / "bin"


def _create_install_error(package: str, message: str) -> MachineError:
    return MachineError("cannot-install", message, f"install {package} yourself, then run `devkit setup` again")
