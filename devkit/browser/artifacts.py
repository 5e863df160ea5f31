"""Saves screenshots in the checkout's artifacts directory."""

import glob
from dataclasses import dataclass
from pathlib import Path

from devkit.browser.capture import Screenshot
from devkit.core import storage
from devkit.image import drawing
from devkit.project import Checkout

_MAX_UNTILED_HEIGHT = 4_000  # a model scales anything taller down until its text is lost
_TILE_HEIGHT = 1_500


@dataclass
class SavedScreenshot:
    file: Path
    path: str
    tiles: list[str]


def save_screenshot(
    checkout: Checkout, screenshot: Screenshot, stem: str, *, overwrite: bool = False
) -> SavedScreenshot:
    """`overwrite` is for a name that the user chose. The file is renamed into place, so no link is followed."""
    if overwrite:
        storage.write_atomically(file := checkout.artifacts_directory / f"{stem}.png", screenshot.png, 0o644)
        checkout.add_git_excludes()
        for stale in file.parent.glob(f"{glob.escape(file.stem)}.tile-[0-9]*.png"):
            stale.unlink(missing_ok=True)
    else:
        file = checkout.write_artifact(stem, ".png", screenshot.png)
    tiles = []
    try:
        if screenshot.height > _MAX_UNTILED_HEIGHT:
            for number, tile in enumerate(drawing.split_into_tiles(screenshot.png, _TILE_HEIGHT), 1):
                tiles.append(file.with_suffix(f".tile-{number:02}.png"))
                storage.write_atomically(tiles[-1], tile, 0o644)
    except OSError:
        for path in tiles:  # an incomplete set would pass for the whole page
            path.unlink(missing_ok=True)
        raise
    return SavedScreenshot(file, checkout.format_path(file), [checkout.format_path(tile) for tile in tiles])
