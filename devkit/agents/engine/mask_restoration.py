"""Keeps the editing tools from writing a mask in place of the secret that it hides from the model."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from pydantic_ai import ToolFailed

from devkit.core.masking.masker import MASK

_LONE_MASK = re.compile(r"(?<!\*)\*{3}(?!\*)")
_MASK_AS_VALUE = re.compile(r"""(?:[=:] {0,8}["'`]?|[Bb]earer |://)\*{3}(?![*\w])""")
_MARKDOWN_EMPHASIS = re.compile(r"\*{3}\w[^*]{0,200}\*{3}")


@dataclass
class MaskRestorer:
    """`mask` is applied to tool results. `masked_results` are the results with a mask that the model has read."""

    mask: Callable[[str], str] = str
    masked_results: str = ""

    def restore(self, original: str, edited: str, path: str) -> str:
        """`edited`, with the secrets of `original` on each line that is a masked copy of one of its lines.

        Raises `ToolFailed` for any other mask that may stand for a secret.
        """
        if MASK not in edited:
            return edited
        old_lines, masked_lines, new_lines = (text.split("\n") for text in (original, self.mask(original), edited))
        indexes_by_line: dict[str, list[int]] = defaultdict(list)
        for index, line in enumerate(masked_lines):
            indexes_by_line[line.strip()].append(index)
        new_counts = Counter(line.strip() for line in new_lines)
        is_secret_removed = any(
            old != masked and not new_counts[old.strip()] and not new_counts[masked.strip()]
            for old, masked in zip(old_lines, masked_lines, strict=True)
        )
        occurrences: Counter[str] = Counter()
        restored = list(new_lines)
        for new_index, line in enumerate(new_lines):
            if MASK not in (key := line.strip()):
                continue
            if not (indexes := indexes_by_line.get(key)):
                if self._may_hide_secret(key, is_secret_removed):
                    raise _build_refusal(path, new_index)
                continue
            index = indexes[min(occurrences[key], len(indexes) - 1)]
            occurrences[key] += 1
            # Lines that look alike but hide different values must keep their number and their surroundings.
            is_ambiguous = any(old_lines[other].strip() != old_lines[index].strip() for other in indexes)
            if is_ambiguous and (
                new_counts[key] != len(indexes)
                or _get_heading(new_lines, new_index) != _get_heading(masked_lines, index)
            ):
                raise _build_refusal(path, new_index)
            restored[new_index] = line.replace(key, old_lines[index].strip(), 1)
        return "\n".join(restored)

    def _may_hide_secret(self, line: str, is_secret_removed: bool) -> bool:
        """Whether the mask in the new `line` comes from a changed line of this file, or from another tool result."""
        if not _LONE_MASK.search(_MARKDOWN_EMPHASIS.sub("", line)):
            return False
        is_copied = bool(re.search(r"\w", line)) and line in self.masked_results
        return is_secret_removed or is_copied or bool(self.masked_results and _MASK_AS_VALUE.search(line))


def _get_heading(lines: list[str], index: int) -> list[str]:
    """The line before `lines[index]`, and the nearest one above that is indented less or names a section."""
    indent = len(lines[index]) - len(lines[index].lstrip())
    above = [line for line in reversed(lines[max(0, index - 50) : index]) if line.strip()]
    parents = [line for line in above if line.startswith("[") or len(line) - len(line.lstrip()) < indent]
    return [line.strip() for line in (*above[:1], *parents[:1])]


def _build_refusal(path: str, line_index: int) -> ToolFailed:
    return ToolFailed(
        f"{path} was not changed: line {line_index + 1} would hold {MASK}, which stands for a secret. "
        "Leave a masked line as it is, edit only the text beside the mask, or read the value from an environment "
        "variable. For literal asterisks, use another number of them."
    )
