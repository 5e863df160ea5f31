"""Renders the images that are not screenshots: the terminal output of a command, and captioned video frames."""

import io
import textwrap
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from devkit.core import storage
from devkit.proof.proof_result import ProofStep

FRAME_SIZE = (1280, 720)
_CAPTION_HEIGHT = 64
_TEXT_COLOR = "#e8ebf2"
_MUTED_COLOR = "#98a1b3"
_BACKGROUND_COLOR = "#14171f"
_PASS_COLOR = "#3ecf8e"
_FAIL_COLOR = "#ff6b6b"
_HIGHLIGHT_COLOR = "#ff8a00"


@cache
def _load_font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in ("DejaVuSansMono.ttf", "Menlo.ttc", "LiberationMono-Regular.ttf"):
        try:
            return ImageFont.truetype(name, size)
        except OSError:
            continue
    return ImageFont.load_default(size)


def render_terminal_image(step: ProofStep, path: Path) -> None:
    """Write an image of `step` and the last lines of its output to `path`."""
    output_lines = (step.output or "\n".join(step.faults())).expandtabs().splitlines()[-18:]
    command = textwrap.wrap(f"$ {step.step[:400].removeprefix('run ')}", 98)
    wrapped_output = [
        part for line in output_lines for part in textwrap.wrap(line[:500], 98, drop_whitespace=False) or [""]
    ]
    rows = [(line, _TEXT_COLOR) for line in command] + [
        (line, _MUTED_COLOR) for line in wrapped_output[len(command) - 21 :]
    ]
    rows.append((step.action or "failed", _PASS_COLOR if step.status == "passed" else _FAIL_COLOR))
    image = Image.new("RGB", (FRAME_SIZE[0], 80 + 28 * len(rows)), _BACKGROUND_COLOR)
    draw = ImageDraw.Draw(image)
    for row, (text, color) in enumerate(rows):
        draw.text((44, 40 + 28 * row), text, color, _load_font(20))
    image.save(png := io.BytesIO(), "PNG", compress_level=3)
    storage.write_atomically(path, png.getvalue(), 0o666)


def render_video_frame(step: ProofStep, image_path: Path, counter: str) -> Image.Image:
    """The image at `image_path` with the target outlined. The caption is on top, clear of a player's controls."""
    with Image.open(image_path) as original:
        # Crop a full-page image to its top, which would otherwise be scaled to a narrow strip.
        image = original.crop((0, 0, original.width, min(original.height, max(1400, original.width)))).convert("RGB")
    if step.spot:
        x, y, width, height = step.spot
        ImageDraw.Draw(image).rounded_rectangle(
            (x - 5, y - 5, x + width + 5, y + height + 5), 8, None, _HIGHLIGHT_COLOR, 3
        )
    image.thumbnail(FRAME_SIZE)
    frame = Image.new("RGB", (FRAME_SIZE[0], FRAME_SIZE[1] + _CAPTION_HEIGHT), _BACKGROUND_COLOR)
    frame.paste(image, ((FRAME_SIZE[0] - image.width) // 2, _CAPTION_HEIGHT + (FRAME_SIZE[1] - image.height) // 2))
    draw, middle = ImageDraw.Draw(frame), _CAPTION_HEIGHT // 2
    passed = step.status == "passed"
    draw.text((24, middle), "PASS" if passed else "FAIL", _PASS_COLOR if passed else _FAIL_COLOR, _load_font(20), "lm")
    draw.text(
        (96, middle), step.step if len(step.step) <= 86 else step.step[:85] + "…", _TEXT_COLOR, _load_font(20), "lm"
    )
    draw.text((FRAME_SIZE[0] - 24, middle), counter, _MUTED_COLOR, _load_font(20), "rm")
    return frame
