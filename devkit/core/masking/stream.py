"""Masks output that arrives in chunks. The runner imports this module: standard library only."""

from devkit.core.masking.masker import Masker, replace_spans

_MAX_CONTEXT_LENGTH = 400


class StreamMasker:
    """Withholds what may be the start of a secret, and keeps the line so far as context for the next chunk."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._context = ""
        self._pending = ""

    def feed(self, chunk: str) -> str:
        """The masked text that can be shown after `chunk`."""
        text, offset = self._context + self._pending + chunk, len(self._context)
        spans = [(max(start, offset), end) for start, end in self._masker.find_spans(text) if end > offset]
        safe_end = max(self._masker.find_safe_end(text), offset)
        safe_end = next((start for start, end in spans if start < safe_end < end), safe_end)
        if len(text) - safe_end > 65_536:  # an endless token must not grow memory
            safe_end = len(text)
        emitted = [(start - offset, end - offset) for start, end in spans if end <= safe_end]
        self._context = text[:safe_end][-_MAX_CONTEXT_LENGTH:].rpartition("\n")[2]
        self._pending = text[safe_end:]
        return replace_spans(text[offset:safe_end], emitted)
