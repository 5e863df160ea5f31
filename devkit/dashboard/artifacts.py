"""Lists and serves the screenshots and proofs in the artifacts directory."""

import heapq
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import msgspec
from aiohttp import web

from devkit.core.errors import UsageError

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".gif")
# An artifact may be a file that a page downloaded. On this origin its scripts would act as the signed-in user.
_NO_SCRIPTS_CSP = "default-src 'self' data:; style-src 'self' 'unsafe-inline'; script-src 'none'; form-action 'none'"


class Artifact(msgspec.Struct):
    name: str
    url: str
    image: str | None
    time: float


def list_latest_artifacts(directory: Path, limit: int = 24) -> list[Artifact]:
    with suppress(OSError):  # the directory does not exist yet, or a file was just deleted
        entries = [entry for entry in os.scandir(directory) if entry.name[0] != "." and not entry.is_symlink()]
        newest = heapq.nlargest(limit, entries, key=lambda entry: entry.stat().st_mtime)
        return [artifact for entry in newest if (artifact := _describe_artifact(entry))]
    return []


def _describe_artifact(entry: os.DirEntry[str]) -> Artifact | None:
    url, stat = f"/__dev/artifacts/{quote(os.fsencode(entry.name))}", entry.stat()
    name = os.fsencode(entry.name).decode(errors="replace")
    if not entry.is_dir():
        image = f"{url}?{stat.st_mtime_ns}" if name.lower().endswith(_IMAGE_SUFFIXES) else None
        return Artifact(name, url, image, stat.st_mtime) if stat.st_size else None  # empty: not written yet
    file_names = sorted(os.listdir(entry))
    last_image = next(
        (
            f"{url}/{quote(os.fsencode(file_name))}"
            for file_name in reversed(file_names)
            if file_name.endswith(_IMAGE_SUFFIXES)
        ),
        None,
    )
    link = f"{url}/index.html" if "index.html" in file_names else last_image
    return Artifact(name, link, last_image, stat.st_mtime) if link else None


def serve_artifact(directory: Path, name: str) -> web.FileResponse:
    with suppress(OSError, ValueError, RuntimeError):
        file = (directory / name).resolve(strict=True)
        if file.is_relative_to(directory.resolve()) and file.is_file():
            headers = {"Content-Security-Policy": _NO_SCRIPTS_CSP, "Cache-Control": "no-cache"}
            return web.FileResponse(file, headers=headers)
    raise UsageError("not-found", "there is no such artifact", "/__dev/artifacts lists the latest")
