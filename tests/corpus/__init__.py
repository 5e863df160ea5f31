"""Pages that are hard to judge or to wait for, with model-labelled expected verdicts. Tests and benchmarks share them.

Each HTML file in `pages/` is a group of pages. A page begins with `<!-- NAME: LABELS -->`. Its labels are `ok` or the
kinds of its problems; `warns` if it deserves a warning; and `green` if its final state, and only that, shows the green
block that `done()` adds. The block lets any tool's screenshot be scored.
"""

import json
import re
import shlex
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

CORPUS_DIRECTORY = Path(__file__).parent
PAGES_DIRECTORY = CORPUS_DIRECTORY / "pages"
GREEN = (0, 170, 0)
_COMMAND = ["env", f"PYTHONPATH={CORPUS_DIRECTORY.parent.parent}", sys.executable, "-m", "tests.corpus.server"]
CONFIG = f"[services.web]\ncommand = {json.dumps(shlex.join(_COMMAND) + ' $PORT')}\n"
_PAGE = re.compile(r"<!-- ([\w-]+): (.*?) -->\n(.*?)(?=<!-- [\w-]+: |\Z)", re.S)


@dataclass
class Page:
    group: str
    name: str
    labels: set[str]
    html: str

    @property
    def problems(self):
        return self.labels - {"ok", "green", "warns"}

    @property
    def is_full_page(self):
        return self.group == "whole"

    @property
    def timeout(self):
        """A stuck page only has to outlast a request's budget. The others do not depend on the timeout."""
        return 6 if self.group == "stuck" else 60

    @property
    def checksum(self):
        return zlib.crc32(self.html.encode())


PAGES = {
    name: Page(file.stem, name, set(labels.split()), html)
    for file in sorted(PAGES_DIRECTORY.glob("*.html"))
    for name, labels, html in _PAGE.findall(file.read_text())
}


def shows_green(png_file):
    from PIL import Image

    with Image.open(png_file) as image:
        return any(color == GREEN and count > 500 for count, color in image.convert("RGB").getcolors(1 << 24))
