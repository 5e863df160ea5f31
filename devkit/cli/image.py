"""`devkit image measure` and `devkit image diff`."""

import re

from devkit.cli.parser import Arguments, CommandGroup
from devkit.core.errors import UsageError
from devkit.core.result import Result
lazy from devkit.api.image import diff_images, measure_image

_TOLERANCE_HELP = "ignore a difference of up to N, out of 255, in each channel (default: 0)"


def register(commands: CommandGroup) -> None:
    subcommands = commands.add_group("image", "numbers from images, in place of eyeballing them")
    measure = subcommands.add_command(
        "measure", "size, main colours, content box and the colour at a point", _run_measure
    )
    measure.add_argument("file", metavar="FILE")
    measure.add_argument("--at", action="append", default=[], metavar="X,Y", help="a pixel to read; may be repeated")
    diff = subcommands.add_command("diff", "compare two images; exit 1 and a marked picture if they differ", _run_diff)
    diff.add_argument("a", metavar="A")
    diff.add_argument("b", metavar="B")
    diff.add_argument("--name", help="the marked picture's name in the artifacts folder")
    for parser in (measure, diff):
        parser.add_argument("--tolerance", type=int, default=0, metavar="N", help=_TOLERANCE_HELP)


def _run_measure(args: Arguments) -> Result:
    return measure_image(args.file, at=[_parse_point(text) for text in args.at], tolerance=args.tolerance)


def _run_diff(args: Arguments) -> Result:
    return diff_images(args.a, args.b, tolerance=args.tolerance, name=args.name)


def _parse_point(text: str) -> tuple[int, int]:
    if match := re.fullmatch(r"\s*(-?\d{1,9})\s*[,x ]\s*(-?\d{1,9})\s*", text):
        return int(match[1]), int(match[2])
    raise UsageError("bad-point", f"{text!r} is not a point", "give whole pixels from the top left, such as --at 40,12")
