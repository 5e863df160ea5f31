"""Measures and compares image files."""

import os
from collections.abc import Sequence
lazy from concurrent.futures import ThreadPoolExecutor
lazy from contextlib import ExitStack

from msgspec import Struct

from devkit.browser.options import parse_artifact_name
from devkit.core import storage
from devkit.core.context import Caller, OptionalPath
from devkit.core.errors import UsageError
from devkit.core.result import Result
from devkit.image.box import Box
lazy from devkit.image import diff, drawing, measure, pixels
lazy from devkit.project import Checkout

__all__ = ["Box", "DiffResult", "MeasureResult", "diff_images", "measure_image"]

FilePath = str | os.PathLike[str]
MAX_REGIONS = 100


class ColorShare(Struct):
    color: str
    share: float


class PixelSample(Struct):
    x: int
    y: int
    color: str


class MeasureResult(Result):
    width: int
    height: int
    background: str
    content: Box | None
    colors: list[ColorShare]
    points: list[PixelSample]

    def text(self) -> str:
        content = "none, the image is blank"
        if box := self.content:
            right, bottom = self.width - box.x - box.width, self.height - box.y - box.height
            content = f"{box}; margins left {box.x}, top {box.y}, right {right}, bottom {bottom}"
        colors = ", ".join(f"{entry.color} {_format_percentage(entry.share)}" for entry in self.colors)
        lines = [f"size: {self.width}x{self.height}", f"background: {self.background}", f"content: {content}"]
        return "\n".join(
            [*lines, f"colors: {colors}", *(f"at {point.x},{point.y}: {point.color}" for point in self.points)]
        )


class DiffResult(Result):
    sizes: list[tuple[int, int]]
    tolerance: int = 0
    changed_pixels: int = 0
    share: float = 0
    region_count: int = 0
    regions: list[Box] = []
    path: str | None = None

    def text(self) -> str:
        size_a, size_b = (f"{width}x{height}" for width, height in self.sizes)
        if self.ok:
            threshold = f" by more than {self.tolerance}" if self.tolerance else ""
            return f"same: no pixel differs{threshold} ({size_a})"
        share = _format_percentage(self.share)
        lines = [f"different: {self.changed_pixels} px ({share}); regions: {self.region_count}"]
        if size_a != size_b:
            lines.append(f"  the sizes differ: {size_a} and {size_b}")
        lines += [f"  {box}" for box in self.regions[:10]]
        if self.region_count > 10:
            lines.append(f"  and {self.region_count - 10} smaller")
        return "\n".join([*lines, f"marked: {self.path}"])


def measure_image(
    file: FilePath, *, at: Sequence[tuple[int, int]] = (), tolerance: int = 0, cwd: OptionalPath = None
) -> MeasureResult:
    """Return the size, dominant colors and content box of `file`, and the color at each point in `at`."""
    pixels.check_tolerance(tolerance)
    path = Caller.get_current(cwd).cwd / file
    image = pixels.load_pixels(pixels.open_image(path), path)
    for x, y in at:
        if not (0 <= x < image.width and 0 <= y < image.height):
            raise UsageError(
                "bad-point",
                f"{x},{y} is outside the image, which is {image.width}x{image.height}",
                f"give a point from 0,0 to {image.width - 1},{image.height - 1}",
            )
    background = measure.find_background_color(image)
    return MeasureResult(
        width=image.width,
        height=image.height,
        background=measure.format_color(background),
        content=measure.find_content_box(image, background, tolerance),
        colors=[ColorShare(measure.format_color(color), share) for color, share in measure.find_dominant_colors(image)],
        points=[PixelSample(x, y, measure.format_color(measure.get_pixel_color(image, x, y))) for x, y in at],
    )


def diff_images(
    a: FilePath, b: FilePath, *, tolerance: int = 0, name: str | None = None, cwd: OptionalPath = None
) -> DiffResult:
    """Compare `a` and `b`. If a channel differs by over `tolerance`, `ok` is false and `path` is the marked image."""
    pixels.check_tolerance(tolerance)
    name = None if name is None else parse_artifact_name(name)
    checkout = Checkout.discover(cwd)
    paths = [checkout.context.cwd / file for file in (a, b)]
    with ExitStack() as files, ThreadPoolExecutor(2) as pool:
        before, after = pool.map(
            pixels.load_pixels, [files.enter_context(pixels.open_image(path)) for path in paths], paths
        )
    pixels.check_overlay_size(before, after)
    sizes = [before.size, after.size]
    mask = diff.compute_change_mask(before, after, tolerance)
    if not mask.getbbox():
        return DiffResult(sizes=sizes, tolerance=tolerance)
    regions = diff.find_changed_regions(mask)
    png = drawing.encode_png(diff.draw_changes(after, mask, regions))
    if name:
        file = checkout.artifacts_directory / f"{name}.png"
        if file.resolve() in [path.resolve() for path in paths]:
            raise UsageError("bad-name", f"--name {name} would replace one of the two images", "choose another name")
        checkout.add_git_excludes()
        storage.write_atomically(file, png, 0o644)
    else:
        file = checkout.write_artifact("diff", ".png", png)
    count = mask.histogram()[255]
    return DiffResult(
        ok=False,
        sizes=sizes,
        tolerance=tolerance,
        changed_pixels=count,
        share=count / (mask.width * mask.height),
        region_count=len(regions),
        regions=regions[:MAX_REGIONS],
        path=checkout.format_path(file),
    )


def _format_percentage(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else "under 0.1%"
