"""Loads a user's image as a viewer displays it, so that results do not depend on the file format."""

import warnings
from pathlib import Path

from PIL import Image, ImageChops, ImageOps, UnidentifiedImageError

from devkit.core.errors import UsageError, find_closest_match

MAX_PIXELS = 80_000_000
_FORMATS = ["PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "ICO"]


def open_image(path: Path) -> Image.Image:
    """Open `path` and check its size. Reads only the header."""
    if not path.is_file():
        sibling_names = [file.name for file in path.parent.glob("*.*")] if not path.exists() else []
        hint = f"; the nearest is {find_closest_match(path.name, sibling_names[:2000])}" if sibling_names else ""
        raise UsageError("no-image", f"{path} is not a file{hint}", "give the path that `devkit shot` printed")
    too_large = UsageError(
        "image-too-large", f"{path} has over {MAX_PIXELS // 10**6} million pixels", "crop it, or use its tiles"
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(path, formats=_FORMATS)
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError) as error:
        raise _create_read_error(path, error) from None
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise too_large
    return image


def load_pixels(image: Image.Image, path: Path) -> Image.Image:
    """Decode `image` as RGB, or as RGBA if it has transparency. Fully transparent pixels become zero."""
    try:
        with image:
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
    except (OSError, ValueError, SyntaxError) as error:
        raise _create_read_error(path, error) from None
    if image.mode in ("I", "F"):  # these have no defined white level
        raise UsageError("bad-image", f"{path} holds 32-bit samples, not colours", "save it as a PNG")
    if image.mode.startswith("I;16"):
        image = image.convert("I").point(lambda value: value / 257 + 0.5).convert("L")
    if image.has_transparency_data:
        image = image if image.mode == "RGBA" else image.convert("RGBA")
        if (alpha := image.getchannel("A")).getextrema()[0] != 255:
            return Image.composite(image, Image.new("RGBA", image.size), apply_threshold(alpha, 0))
    return image if image.mode == "RGB" else image.convert("RGB")


def compute_difference_mask(a: Image.Image, b: Image.Image, tolerance: int) -> Image.Image:
    """A mask of the pixels where any channel differs by more than `tolerance`."""
    difference = ImageChops.difference(a, b)
    mask = Image.new("L", a.size)
    if box := difference.getbbox(alpha_only=False):
        max_difference, *other_channels = difference.crop(box).split()
        for channel in other_channels:
            max_difference = ImageChops.lighter(max_difference, channel)
        mask.paste(apply_threshold(max_difference, tolerance), box)
    return mask


def apply_threshold(band: Image.Image, level: int) -> Image.Image:
    return band.point([255 if value > level else 0 for value in range(256)])


def check_overlay_size(a: Image.Image, b: Image.Image) -> None:
    """Raise UsageError if overlaying `a` and `b` is too large, as for a very wide and a very tall image."""
    if max(a.width, b.width) * max(a.height, b.height) > 2 * MAX_PIXELS:
        sizes = f"{a.width}x{a.height} and {b.width}x{b.height}"
        raise UsageError("image-too-large", f"{sizes} are too unlike to lay over each other", "crop them to one size")


def check_tolerance(tolerance: int) -> None:
    if not 0 <= tolerance < 255:
        raise UsageError("bad-usage", f"a tolerance of {tolerance} is out of range", "give a number from 0 to 254")


def _create_read_error(path: Path, error: Exception) -> UsageError:
    cause = "it is no image of a known kind" if isinstance(error, UnidentifiedImageError) else error
    return UsageError("bad-image", f"cannot read {path}: {cause}", f"give a whole file in one of {', '.join(_FORMATS)}")
