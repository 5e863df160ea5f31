"""Finds and marks the differences between two images."""

import re

from PIL import Image, ImageDraw

from devkit.image.box import Box
from devkit.image.pixels import compute_difference_mask

_Run = tuple[int, int, int]  # consecutive changed cells: row, start column, end column
_CELL_PIXELS = 12  # changes this close form one region; one pixel must still affect a cell's average
_CHANGED_PALETTE_INDEX, _OUTLINE_PALETTE_INDEX = 0, 1  # the faded image uses only the light gray entries


def compute_change_mask(a: Image.Image, b: Image.Image, tolerance: int) -> Image.Image:
    """Return the changed pixels of `a` and `b`, aligned top left. Pixels that only one covers count as changed."""
    if a.mode != b.mode:
        a, b = a.convert("RGBA"), b.convert("RGBA")
    if a.size == b.size:
        return compute_difference_mask(a, b, tolerance)
    mask = Image.new("L", (max(a.width, b.width), max(a.height, b.height)))
    for image in (a, b):
        mask.paste(255, (0, 0, *image.size))
    shared = (0, 0, min(a.width, b.width), min(a.height, b.height))
    mask.paste(compute_difference_mask(a.crop(shared), b.crop(shared), tolerance))
    return mask


def find_changed_regions(mask: Image.Image) -> list[Box]:
    """Return the bounding box of each group of changed pixels in `mask`, largest first."""
    boxes = []
    for runs in _group_connected_runs(mask.reduce(_CELL_PIXELS)):
        rows, starts, ends = zip(*runs, strict=True)
        x, y = min(starts) * _CELL_PIXELS, rows[0] * _CELL_PIXELS
        if box := mask.crop((x, y, max(ends) * _CELL_PIXELS, (rows[-1] + 1) * _CELL_PIXELS)).getbbox():
            boxes.append(Box.from_edges(x + box[0], y + box[1], x + box[2], y + box[3]))
    return sorted(boxes, key=lambda box: (-box.width * box.height, box.y, box.x))


def _group_connected_runs(grid: Image.Image) -> list[list[_Run]]:
    """Return the connected components of the nonzero cells in `grid`, by union-find over each row's runs."""
    cells = grid.tobytes()
    parents: list[int] = []
    runs: list[_Run] = []

    def find_root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    previous_row_index = 0
    for row in range(grid.height):
        row_start_index = len(runs)
        for match in re.finditer(rb"[^\0]+", cells[row * grid.width : (row + 1) * grid.width]):
            index = len(runs)
            runs.append((row, *match.span()))
            parents.append(index)
            while previous_row_index < row_start_index and runs[previous_row_index][2] < match.start():
                previous_row_index += 1
            for other_index in range(previous_row_index, row_start_index):
                if runs[other_index][1] > match.end():
                    break
                parents[find_root(other_index)] = find_root(index)
        previous_row_index = row_start_index

    groups: dict[int, list[_Run]] = {}
    for index, run in enumerate(runs):
        groups.setdefault(find_root(index), []).append(run)
    return list(groups.values())


def draw_changes(image: Image.Image, mask: Image.Image, boxes: list[Box]) -> Image.Image:
    """Return `image` faded to gray, with the pixels of `mask` in red and an outline around each of `boxes`."""
    output = Image.new("L", mask.size, 255)
    faded = image.convert("L").point([150 + value * 105 // 255 for value in range(256)])
    output.paste(faded, None, image.getchannel("A") if image.mode == "RGBA" else None)
    draw = ImageDraw.Draw(output)
    for box in boxes:
        draw.rectangle(
            (box.x - 5, box.y - 5, box.x + box.width + 4, box.y + box.height + 4), None, _OUTLINE_PALETTE_INDEX, 2
        )
    output.paste(_CHANGED_PALETTE_INDEX, None, mask)
    output.putpalette([220, 20, 20, 200, 0, 200, *(grey for grey in range(2, 256) for _ in "rgb")])
    return output
