"""Decodes, crops and draws on the browser's PNG screenshots."""

import io
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import cast

from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

PixelBox = tuple[int, int, int, int]  # left, top, right, bottom
_TILE_OVERLAP_PIXELS = 60  # so that each line of text is whole in some tile
# Upper bounds on the size of a single-color PNG from Chromium.
_UNIFORM_BYTES_PER_PIXEL = 0.02
_UNIFORM_BYTES_PER_ROW = 16


def decode_png(png: bytes) -> Image.Image:
    """Open `png` directly, because `Image.open` would first import the readers of other formats."""
    return PngImagePlugin.PngImageFile(io.BytesIO(png))


def encode_png(image: Image.Image) -> bytes:
    image.save(buffer := io.BytesIO(), "PNG", compress_level=1)
    return buffer.getvalue()


def get_uniform_color(png: bytes) -> tuple[int, int, int] | None:
    """Return the color of `png` if it has only one. Its size rules out most images without decoding."""
    image = decode_png(png)
    max_uniform_bytes = 1000 + image.height * (_UNIFORM_BYTES_PER_ROW + image.width * _UNIFORM_BYTES_PER_PIXEL)
    if len(png) > max_uniform_bytes or not (colors := image.getcolors(1)):
        return None
    return cast(tuple[int, int, int], colors[0][1])[:3]


def split_into_tiles(png: bytes, height: int) -> Iterator[bytes]:
    size = decode_png(png).size
    return crop_boxes(png, list_tile_boxes(*size, size[0], height))


def list_tile_boxes(width: int, height: int, tile_width: int, tile_height: int) -> list[PixelBox]:
    """Overlapping boxes that cover an image of `width` by `height`, row by row."""
    return [
        (left, top, min(left + tile_width, width), min(top + tile_height, height))
        for top in _list_tile_offsets(height, tile_height)
        for left in _list_tile_offsets(width, tile_width)
    ]


def _list_tile_offsets(length: int, tile_length: int) -> Sequence[int]:
    return [0] if length <= tile_length else range(0, length - _TILE_OVERLAP_PIXELS, tile_length - _TILE_OVERLAP_PIXELS)


def crop_boxes(png: bytes, boxes: Sequence[PixelBox]) -> Iterator[bytes]:
    image = decode_png(png)
    image.load()
    with ThreadPoolExecutor(4) as pool:
        yield from pool.map(lambda box: encode_png(image.crop(box)), boxes)


def cover_boxes(png: bytes, boxes: Sequence[tuple[float, float, float, float]]) -> bytes:
    image = decode_png(png).convert("RGB")
    for x, y, width, height in boxes:
        ImageDraw.Draw(image).rectangle((x - 1, y - 1, x + width, y + height), "#334155")
    return encode_png(image)


def draw_placeholder(width: int, height: int, text: str) -> bytes:
    image = Image.new("RGB", (width, height), "#e2e8f0")
    font = ImageFont.load_default(max(width // 50, 8))
    ImageDraw.Draw(image).text((width / 2, height / 2), f"devkit: {text}", "#334155", font, "mm")
    return encode_png(image)
