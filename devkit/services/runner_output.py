"""Copies a command's output, masked, to the runner's pane and to the log. Standard library only."""

import codecs
import os
import re

from devkit.core.log import writer
from devkit.core.masking.masker import Masker
from devkit.core.masking.stream import StreamMasker

CHUNK_SIZE = 65_536
TERMINAL_ROWS = 48
_MAX_SCREEN_LINE_LENGTH = 2000
# The start of a line that a progress bar has overwritten.
_OVERWRITTEN_TEXT = re.compile(r"^[^\n]*(?:\r|\x1b\[[01]?G)(?=(?:\x1b\[[0-?]*[@-~]){0,9}[^\r\n\x1b])", re.M)
_VERTICAL_CURSOR_MOVE = re.compile(r"\x1b\[(\d{0,4})(?:([AF])|[BE])")  # the row count, and a letter if it is upward


class OutputRecorder:
    """Uses bounded memory: a line longer than `CHUNK_SIZE` is logged truncated, and its remainder is discarded."""

    def __init__(self, log_path: str, tag: str, masker: Masker) -> None:
        self._log_path, self._tag, self._masker = log_path, tag, masker
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._pane_masker = StreamMasker(masker)
        self._partial_line = ""
        self._is_discarding_line = False
        self._screen_lines: list[str] = []  # the last lines above the cursor
        self._erased_lines: list[str] = []  # the lines that the last upward move passed, without spinners

    def feed(self, data: bytes) -> None:
        text = self._decode(data)
        write_nonblocking(1, self._pane_masker.feed(text).replace("\n", "\r\n").encode())
        if self._is_discarding_line:
            _, newline, text = text.partition("\n")
            self._is_discarding_line = not newline
        complete_lines, newline, self._partial_line = (self._partial_line + text).rpartition("\n")
        if newline:
            self._append_to_log(self._drop_redrawn_lines(complete_lines))
        if len(self._partial_line) > CHUNK_SIZE:
            self._is_discarding_line = "\r" not in self._partial_line
            self.flush(final=self._is_discarding_line)

    def needs_flush(self) -> bool:
        return bool(self._partial_line or self._erased_lines)

    def flush(self, *, final: bool) -> None:
        """Log the partial line. Unless `final`, keep back any end of it that may be the start of a secret."""
        text = self._masker(writer.strip_control_codes(_OVERWRITTEN_TEXT.sub("", self._partial_line)))
        end = len(text) if final else self._masker.find_safe_end(text)
        self._append_to_log(text[:end])
        self._partial_line, self._erased_lines = text[end:], []

    def _drop_redrawn_lines(self, text: str) -> str:
        """`text` without the lines that replace an erased line with the same words, as in a redrawn status panel."""
        if not self._erased_lines and not ("\x1b" in text and _VERTICAL_CURSOR_MOVE.search(text)):
            self._append_to_screen(text.rsplit("\n", TERMINAL_ROWS))
            return text
        new_lines = []
        for line in text.split("\n"):
            if (row_count := _count_rows_moved_up(line)) > 0:
                self._erased_lines = [_strip_spinner(erased) for erased in self._screen_lines[-row_count:]]
                del self._screen_lines[-row_count:]
            self._append_to_screen([line])
            if self._erased_lines and (words := _strip_spinner(self._screen_lines[-1])) in self._erased_lines:
                self._erased_lines.remove(words)
            else:
                new_lines.append(line)
        if len(new_lines) > TERMINAL_ROWS:
            self._erased_lines = []
        return "\n".join(new_lines)

    def _append_to_screen(self, lines: list[str]) -> None:
        self._screen_lines += [line[-_MAX_SCREEN_LINE_LENGTH:] for line in lines]
        del self._screen_lines[:-TERMINAL_ROWS]

    def _append_to_log(self, text: str) -> None:
        if "\r" in text or ("\x1b" in text and "G" in text):
            text = _OVERWRITTEN_TEXT.sub("", text)
        if text:
            writer.append_lines(self._log_path, self._tag, text, self._masker)


def write_nonblocking(descriptor: int, data: bytes) -> None:
    """Discards what `descriptor` cannot accept immediately, so that a slow tmux never blocks a server."""
    try:  # noqa: SIM105 - contextlib would cost memory in every runner
        os.write(descriptor, data)
    except OSError:
        pass


def _count_rows_moved_up(line: str) -> int:
    return sum(int(rows or 1) * (1 if upward else -1) for rows, upward in _VERTICAL_CURSOR_MOVE.findall(line))


def _strip_spinner(line: str) -> str:
    """Only the word characters of `line`."""
    return re.sub(r"\W", "", writer.strip_control_codes(_OVERWRITTEN_TEXT.sub("", line)))
