"""Reads and writes the recordings of the corpus: one JSON line for each page, in one file for each group."""

from functools import cache

import msgspec

from devkit.browser.pending_work import ReadinessSample
from devkit.verdicts.observation import PageObservation, PendingWork
from tests.corpus import CORPUS_DIRECTORY, PAGES

RECORDINGS_DIRECTORY = CORPUS_DIRECTORY / "recordings"


class RecordedSample(msgspec.Struct):
    sample: ReadinessSample
    pending_work: list[PendingWork]


class Recording(msgspec.Struct):
    name: str
    checksum: int  # of the page's HTML
    observation: PageObservation
    has_capture_warning: bool
    samples: list[RecordedSample]  # the first sample with each set of work kinds, and the last sample


@cache
def load_recordings():
    lines = [line for file in RECORDINGS_DIRECTORY.glob("*.jsonl") for line in file.read_bytes().splitlines()]
    recordings = [msgspec.json.decode(line, type=Recording) for line in lines]
    return {recording.name: recording for recording in recordings}


def save_recordings(recordings):
    """`recordings` maps page names to recordings."""
    RECORDINGS_DIRECTORY.mkdir(exist_ok=True)
    for group in {page.group for page in PAGES.values()}:
        names = [name for name, page in PAGES.items() if page.group == group and name in recordings]
        lines = [msgspec.json.encode(recordings[name]) + b"\n" for name in names]
        (RECORDINGS_DIRECTORY / f"{group}.jsonl").write_bytes(b"".join(lines))
