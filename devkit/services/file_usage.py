"""Tells from the text of an app's code whether the app writes a file that the code names."""

import re
from collections.abc import Iterable, Sequence

_WRITE_CALL = re.compile(
    r"""writeFile|WriteFile|appendFile|createWriteStream|JSONFile|\.dump\(|\.write_(text|bytes)\("""
    r"""|open\((.{0,200}[ ,=])?["']([wax]b?\+?|rb?\+)["']"""
)
_READ_CALL = re.compile(r"[rR]eadFile|readdir|\.read_(text|bytes)\(|\bopen\(")
_EXISTENCE_CHECK = re.compile(r"\b(exists(Sync)?|isfile|is_file)\(")
_ASSIGNMENT = re.compile(r"\s*+(?:(?:export|const|let|var)\s++)*+(\w++)\s*+(?::[^=]{0,80}+)?=")


def is_written(name: str, referrer_texts: Sequence[str], all_texts: Iterable[str]) -> bool:
    """Return whether the app writes the file or directory `name`, which each of `referrer_texts` names.

    The lines that use `name`, or a variable that holds it, decide. Where they neither read nor write it, any write
    call in `referrer_texts` counts. `all_texts` is searched only for constants, which other modules may import.
    """
    quoted_name = re.compile(rf"""["'`/]{re.escape(name)}["'`/]""")
    uses, variables = [], set()
    for line in _list_matching_lines(quoted_name, referrer_texts):
        if (assignment := _ASSIGNMENT.match(line)) and not (_READ_CALL.search(line) or _WRITE_CALL.search(line)):
            variables.add(assignment[1])
        else:
            uses.append(line)
    if variables:
        variable_use = re.compile(rf"\b(?:{'|'.join(variables)})\b(?!\s*(?::[^=]{{0,80}})?=)")
        uses += _list_matching_lines(variable_use, all_texts if all(map(str.isupper, variables)) else referrer_texts)
    if any(map(_WRITE_CALL.search, uses)):
        return True
    is_only_read = bool(uses) and all(_READ_CALL.search(line) or _EXISTENCE_CHECK.search(line) for line in uses)
    return not is_only_read and any(map(_WRITE_CALL.search, referrer_texts))


def _list_matching_lines(pattern: re.Pattern[str], texts: Iterable[str]) -> list[str]:
    return [line for text in filter(pattern.search, texts) for line in text.splitlines() if pattern.search(line)]
