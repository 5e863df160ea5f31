"""Writes a proof's report files. All text that reaches this module is already masked."""

import base64
import re
from pathlib import Path

import jinja2
import msgspec
from PIL import Image

from devkit.core import storage
from devkit.core.log import reader
from devkit.proof.proof_result import ProofResult, ProofStep

_MAX_LOG_LINES = 2_000
_MAX_TABLE_ROWS = 60  # a pull request's description holds 65,000 characters
_MAX_EMBEDDED_VIDEO_BYTES = 4_000_000
_DEDUPLICATION_THRESHOLD_BYTES = 3_000_000


class Figure(msgspec.Struct):
    """In a large report, a repeated picture is not embedded again; `same_as` is the step that has it."""

    source: str
    width: int
    height: int
    same_as: int | None = None


def write_report(proof: ProofResult, directory: Path, log: str) -> None:
    storage.write_atomically(directory / proof.log, log.encode(), 0o666)
    storage.write_atomically(
        directory / "proof.json", msgspec.json.format(msgspec.json.encode(proof.json())) + b"\n", 0o666
    )
    storage.write_atomically(directory / proof.markdown, render_markdown(proof).encode(), 0o666)
    lines = reader.parse_lines(log)
    video = directory / proof.video if proof.video else None
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parents[:2]), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = templates.get_template("report.html").render(
        proof=proof,
        figures=_build_figures(proof.steps, directory),
        video=_to_data_url(video, "video")
        if video and video.stat().st_size < _MAX_EMBEDDED_VIDEO_BYTES
        else proof.video,
        log=lines[-_MAX_LOG_LINES:],
        log_length=len(lines),
        log_has_errors=bool(reader.filter_errors(lines)),
    )
    storage.write_atomically(directory / proof.report, page.encode(), 0o666)


def _to_data_url(file: Path, kind: str) -> str:
    return f"data:{kind}/{file.suffix[1:]};base64,{base64.b64encode(file.read_bytes()).decode()}"


def _build_figures(steps: list[ProofStep], directory: Path) -> dict[int, Figure]:
    figures: dict[int, Figure] = {}
    first_numbers: dict[str, int] = {}
    size = 0
    for number, step in enumerate(steps, 1):
        if step.image:
            source = _to_data_url(directory / step.image, "image")
            size += len(source)
            first_number = first_numbers.setdefault(source, number)
            with Image.open(directory / step.image) as image:
                figures[number] = Figure(
                    source,
                    *image.size,
                    first_number if first_number != number and size > _DEDUPLICATION_THRESHOLD_BYTES else None,
                )
    return figures


def render_markdown(proof: ProofResult) -> str:
    marks = {"passed": "✅", "failed": "❌", "skipped": "not run"}
    on_branch = f" on {_format_code(proof.branch)}" if proof.branch else ""
    lines = [
        f"### {marks['passed' if proof.ok else 'failed']} {_escape_markdown(proof.title)}",
        "",
        f"{proof.tally}, at {proof.revision}{on_branch}. "
        f"Run it again with {_format_code(f'devkit prove {proof.source}')}.",
    ]
    if failed := proof.failed:
        errors = "\n".join(failed.faults())[:4_000]
        fence = _build_fence(errors, 3)
        lines += ["", f"Line {failed.line} failed: {_format_code(failed.step)}", "", f"{fence}text", errors, fence]
    lines += ["", "| | # | step | what happened |", "|---|---|---|---|"]
    last_row = proof.steps.index(failed) + 4 if failed else len(proof.steps)
    numbered = list(enumerate(proof.steps, 1))
    rows = numbered if len(numbered) <= _MAX_TABLE_ROWS else numbered[max(0, last_row - _MAX_TABLE_ROWS) : last_row]
    for number, step in rows:
        summary = (step.faults() or [step.action])[0].partition("\n")[0]
        cells = [
            marks[step.status],
            str(number),
            _format_code(_truncate_text(step.step)).replace("|", "\\|"),
            _escape_markdown(_truncate_text(summary)),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    if len(rows) < len(numbered):
        lines += ["", f"These are steps {rows[0][0]} to {rows[-1][0]} of {len(numbered)}."]
    warnings = list(dict.fromkeys(str(warning).partition("\n")[0] for step in proof.steps for warning in step.warnings))
    if warnings:
        lines += ["", "Warnings:", *(f"- {_format_code(_truncate_text(warning))}" for warning in warnings[:10])]
    files = [proof.report, *filter(None, [proof.video])]
    return "\n".join(
        [*lines, "", f"To attach: {' and '.join(map(_format_code, files))}, from the proof's directory.", ""]
    )


def _truncate_text(text: str) -> str:
    return text if len(text) <= 200 else text[:199] + "…"


def _build_fence(text: str, min_length: int) -> str:
    return "`" * max([min_length, *(len(run) + 1 for run in re.findall(r"`+", text))])


def _format_code(text: str) -> str:
    ticks, pad = _build_fence(text, 1), " " if "`" in text else ""
    return f"{ticks}{pad}{' '.join(text.splitlines())}{pad}{ticks}"


def _escape_markdown(text: str) -> str:
    """Escape `text`, so that a page's content cannot become markup, a mention or an issue link."""
    return re.sub(r"(?<!\w)([@#])(?=\w)", "\\1\u2060", re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text))
