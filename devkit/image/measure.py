"""Measures an image's colors and the bounding box of its content."""

from collections import Counter
from heapq import nlargest
from typing import cast

from PIL import Image

from devkit.image.box import Box
from devkit.image.pixels import compute_difference_mask

Color = tuple[int, ...]
_MAX_COLORS = 1 << 17
_DOMINANT_COLOR_COUNT = 6


def format_color(color: Color) -> str:
    return "#" + bytes(color).hex()[: 6 if color[3:] == (255,) else 8]


def get_pixel_color(image: Image.Image, x: int, y: int) -> Color:
    return cast(Color, image.getpixel((x, y)))


def find_dominant_colors(image: Image.Image) -> list[tuple[Color, float]]:
    """Return the most frequent colors, each with its share of `image`. An image with many colors is sampled."""
    color_counts = image.getcolors(_MAX_COLORS)
    if color_counts is None:
        image = image.resize((min(image.width, 360), min(image.height, 360)), Image.Resampling.NEAREST)
        color_counts = image.getcolors(_MAX_COLORS) or []
    total = image.width * image.height
    return [(cast(Color, color), count / total) for count, color in nlargest(_DOMINANT_COLOR_COUNT, color_counts)]


def find_background_color(image: Image.Image) -> Color:
    """Return the most frequent color on the edges of `image`."""
    width, height = image.size
    counts: Counter[Color] = Counter()
    for edge in ((0, 0, width, 1), (0, height - 1, width, height), (0, 0, 1, height), (width - 1, 0, width, height)):
        for count, color in image.crop(edge).getcolors(width + height) or []:
            counts[cast(Color, color)] += count
    return counts.most_common(1)[0][0]


def find_content_box(image: Image.Image, background: Color, tolerance: int) -> Box | None:
    box = compute_difference_mask(image, Image.new(image.mode, image.size, background), tolerance).getbbox()
    return Box.from_edges(*box) if box else None
