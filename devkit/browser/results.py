"""The result of `devkit shot`. The command line imports this module, so it stays light."""

from msgspec import Struct

from devkit.core.result import Result
from devkit.verdicts.verdict import Finding

_MAX_FINDINGS_LENGTH = 1100  # of one shot's text; `--json` and the log have the rest
_MIN_REMAINING_LENGTH = 60
_SUMMARY_LENGTH = 200


class Shot(Struct, kw_only=True):
    path: str
    url: str
    status: int
    width: int
    height: int
    problems: list[Finding]
    warnings: list[Finding]
    title: str
    viewport: str
    scheme: str
    user: str | None
    tiles: list[str]

    def format_lines(self, reported: set[Finding]) -> list[str]:
        """Findings in `reported` are cut to one line, and this shot's are added to it."""
        details = [str(self.status or "no response"), self.url, f"{self.width}x{self.height}"]
        if self.scheme != "light":
            details.append(self.scheme)
        if self.user:
            details.append(f"as {self.user}")
        lines = [self.path, f"  {'BROKEN' if self.problems else 'ok'}: {' '.join(details)}"]
        if self.tiles:
            last = self.tiles[-1].rpartition(".tile-")[2]
            lines.append(f"  too tall to read whole; open its {len(self.tiles)} tiles: {self.tiles[0]} to -{last}")
        return lines + self._format_findings(reported)

    def _format_findings(self, reported: set[Finding]) -> list[str]:
        lines, remaining_length = [], _MAX_FINDINGS_LENGTH
        findings = [("", finding) for finding in self.problems] + [("warning ", finding) for finding in self.warnings]
        for index, (prefix, finding) in enumerate(findings):
            if remaining_length < _MIN_REMAINING_LENGTH:
                lines.append(f"  and {len(findings) - index} more: add --json, or run `devkit logs --errors`")
                break
            text = str(finding)
            if prefix or finding in reported:
                text = text.partition("\n")[0][:_SUMMARY_LENGTH]
            text = f"  {prefix}{text}".replace("\n", "\n    ")
            max_length = max(remaining_length, _SUMMARY_LENGTH)
            lines.append(text if len(text) <= max_length else f"{text[:max_length]}…")
            remaining_length -= len(lines[-1])
            reported.add(finding)
        return lines


class ShotResult(Result):
    shots: list[Shot]
    sheet: str | None = None

    def text(self) -> str:
        reported: set[Finding] = set()
        lines = [line for shot in self.shots for line in shot.format_lines(reported)]
        if self.sheet:
            broken_count = sum(bool(shot.problems) for shot in self.shots)
            lines += [self.sheet, f"  contact sheet: {len(self.shots)} shots, {broken_count or 'none'} broken"]
        return "\n".join(lines)
