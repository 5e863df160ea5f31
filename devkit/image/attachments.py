"""Encodes screenshots for a model, within the limits that providers set on an image's sides and bytes."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from devkit.image import drawing

MAX_SIDE_PIXELS = 2_000
MAX_ATTACHMENTS = 6
MAX_IMAGE_BYTES = 3_500_000  # providers refuse 5 MB, and base64 adds a third


class Attachment(NamedTuple):
    data: bytes
    media_type: str


def encode_attachments(paths: Sequence[Path]) -> tuple[list[Attachment], list[str]]:
    """Up to `MAX_ATTACHMENTS` images for the PNG files `paths`, and a note on each file that was split or left out.

    Every file gets its first tile before any gets a second.
    """
    pngs = [path.read_bytes() for path in paths[:MAX_ATTACHMENTS]]
    sizes = [drawing.decode_png(png).size for png in pngs]
    boxes = [drawing.list_tile_boxes(*size, MAX_SIDE_PIXELS, MAX_SIDE_PIXELS) for size in sizes]
    ranked = sorted((rank, index) for index, file_boxes in enumerate(boxes) for rank in range(len(file_boxes)))
    granted = [index for _, index in ranked[:MAX_ATTACHMENTS]]
    attachments, notes = [], []
    for index, png in enumerate(pngs):
        if len(boxes[index]) == 1:
            attachments.append(_limit_bytes(png))
            continue
        selected = boxes[index][: granted.count(index)]
        attachments += map(_limit_bytes, drawing.crop_boxes(png, selected))
        notes.append(_describe_tiles(paths[index], sizes[index], len(selected), len(boxes[index])))
    if len(paths) > MAX_ATTACHMENTS:
        notes.append(f"(only the first {MAX_ATTACHMENTS} images are attached)")
    return attachments, notes


def _describe_tiles(path: Path, size: tuple[int, int], attached_count: int, tile_count: int) -> str:
    summary = f"{path.name} is {size[0]}x{size[1]} px"
    if attached_count == tile_count:
        return f"({summary}, and is attached as {tile_count} overlapping tiles, from the top left)"
    return (
        f"({summary}; only the first {attached_count} of its {tile_count} tiles are attached. "
        "For the rest, capture one element, or scroll and capture the viewport)"
    )


def _limit_bytes(png: bytes) -> Attachment:
    if len(png) <= MAX_IMAGE_BYTES:
        return Attachment(png, "image/png")
    drawing.decode_png(png).convert("RGB").save(buffer := io.BytesIO(), "JPEG", quality=80)
    return Attachment(buffer.getvalue(), "image/jpeg")
