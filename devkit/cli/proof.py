import sys

from devkit.cli.parser import Arguments, CommandGroup
from devkit.core.errors import UsageError
from devkit.core.result import Result
lazy from devkit.api.proof import prove
lazy from devkit.core.text_file import MAX_BYTES


def register(commands: CommandGroup) -> None:
    parser = commands.add_command("prove", "run a file of browser steps and write a proof for a reviewer", _run_prove)
    parser.add_argument(
        "file", metavar="FILE", help="a `devkit browser` verb or `run COMMAND` on each line; - is stdin"
    )
    parser.add_argument("--as", dest="user", metavar="EMAIL", help="start signed in as this user")
    parser.add_argument("--name", help="the folder's name in the artifacts folder")
    parser.add_argument("--no-video", action="store_true", help="leave the video out")


def _run_prove(args: Arguments) -> Result:
    file, steps = (None, _read_stdin()) if args.file == "-" else (args.file, None)
    return prove(file, steps=steps, name=args.name, user=args.user, video=not args.no_video)


def _read_stdin() -> str:
    if len(data := sys.stdin.buffer.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise UsageError("bad-file", f"the input is larger than {MAX_BYTES:,} bytes", "split the proof")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError("bad-file", "the input is not UTF-8 text", "save it as UTF-8") from None
