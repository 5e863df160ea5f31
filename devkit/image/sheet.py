"""Draws a contact sheet: many screenshots in one image, each with its label and verdict."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from devkit.image.drawing import decode_png, encode_png

_MAX_WIDTH, _PREFERRED_MAX_HEIGHT, _MAX_HEIGHT = 2000, 1600, 3900
_GAP, _LINE_HEIGHT, _MIN_CELL_WIDTH = 16, 19, 170
_LABEL_HEIGHT = 3 * _LINE_HEIGHT + 6
_BACKGROUND_COLOR, _TEXT_COLOR, _OK_COLOR, _BROKEN_COLOR, _BORDER_COLOR = (
    "#f1f5f9",
    "#0f172a",
    "#15803d",
    "#dc2626",
    "#94a3b8",
)


@dataclass
class SheetCell:
    file: Path
    label: str  # the page, then each variant after " · "
    problems: str


def draw_contact_sheet(cells: list[SheetCell]) -> bytes:
    """Return a PNG of `cells` in rows of equal height, as large as fits. A long page is cropped to its top."""
    aspect_ratios = [_get_aspect_ratio(cell.file) for cell in cells]
    groups = groupby(zip(cells, aspect_ratios, strict=True), _get_page_label)
    pages = [[aspect_ratio for _, aspect_ratio in group] for _, group in groups]
    for height in range(560, 20, -10):
        layout = _compute_layout(pages, height)
        sheet_height = layout[-1][1] + _LABEL_HEIGHT + height + _GAP
        if sheet_height <= (_PREFERRED_MAX_HEIGHT if height > 160 else _MAX_HEIGHT):
            break
    sheet_width = max(x + width for x, _, width in layout) + _GAP
    sheet, font = Image.new("RGB", (sheet_width, sheet_height), _BACKGROUND_COLOR), ImageFont.load_default(15)
    with ThreadPoolExecutor(4) as pool:
        thumbnails = pool.map(lambda cell, ratio: _create_thumbnail(cell.file, ratio, height), cells, aspect_ratios)
        for cell, thumbnail, position in zip(cells, thumbnails, layout, strict=True):
            _draw_cell(sheet, cell, thumbnail, position, font)
    return encode_png(sheet)


def _draw_cell(
    sheet: Image.Image,
    cell: SheetCell,
    thumbnail: Image.Image,
    position: tuple[int, int, int],
    font: ImageFont.FreeTypeFont | ImageFont.ImageFont,
) -> None:
    draw, (x, y, width) = ImageDraw.Draw(sheet), position
    page, _, variant = cell.label.partition(" · ")
    verdict = (f"BROKEN: {cell.problems}", _BROKEN_COLOR) if cell.problems else ("ok", _OK_COLOR)
    for row, (text, color) in enumerate([(page, _TEXT_COLOR), (variant, _TEXT_COLOR), verdict]):
        draw.text((x, y + row * _LINE_HEIGHT), _truncate_to_width(text, font, width), color, font)
    top, border = y + _LABEL_HEIGHT, 3 if cell.problems else 1
    outline = (x - border, top - border, x + thumbnail.width + border - 1, top + thumbnail.height + border - 1)
    draw.rectangle(outline, _BROKEN_COLOR if cell.problems else _BORDER_COLOR)
    sheet.paste(thumbnail, (x, top))


def _get_aspect_ratio(file: Path) -> float:
    """Return the width of `file` over its height, clamped to what a row can show."""
    image = decode_png(file.read_bytes())
    return min(max(image.width / image.height, 0.4), 3)


def _get_page_label(entry: tuple[SheetCell, float]) -> str:
    return entry[0].label.partition(" · ")[0]


def _compute_layout(pages: list[list[float]], height: int) -> list[tuple[int, int, int]]:
    """Return each cell's x, y and width. The cells of one of `pages` stay in one row if they fit."""
    positions = []
    x = y = _GAP
    for aspect_ratios in pages:
        widths = [max(round(aspect_ratio * height), _MIN_CELL_WIDTH) + _GAP for aspect_ratio in aspect_ratios]
        for index, width in enumerate(widths):
            if x > _GAP and x + (width if index else sum(widths)) > _MAX_WIDTH:
                x, y = _GAP, y + _LABEL_HEIGHT + height + _GAP
            positions.append((x, y, width - _GAP))
            x += width
    return positions


def _create_thumbnail(file: Path, aspect_ratio: float, height: int) -> Image.Image:
    image = decode_png(file.read_bytes())
    top = image.crop((0, 0, image.width, min(image.height, math.ceil(image.width / aspect_ratio))))
    top.thumbnail((round(aspect_ratio * height), height), reducing_gap=1.5)
    return top


def _truncate_to_width(text: str, font: ImageFont.FreeTypeFont | ImageFont.ImageFont, width: int) -> str:
    """Shorten `text` in the middle to fit `width`, because both ends of a label distinguish it."""
    length = min(len(text), 200)
    fitted = text if length == len(text) else text[:length]
    while font.getlength(fitted) > width and length > 2:
        length -= 1
        fitted = f"{text[: length // 2]}…{text[-(length - length // 2) :]}"
    return fitted
