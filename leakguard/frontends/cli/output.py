"""Write the findings and the summary where the options say, and decide the exit code."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from collections.abc import Sequence

from leakguard.config.settings import UsageError
from leakguard.frontends.cli.console import style_for
from leakguard.model.display.style import Style
from leakguard.model.display.text import BOLD, GREEN, RED, counted, line_of, paint
from leakguard.model.findings import Caveat, Finding
from leakguard.model.priority import by_cause, urgency
from leakguard.report import TEXT_FORMATS, coverage, render
from leakguard.syntax.document import SUFFIXES


def validate(args: argparse.Namespace) -> None:
    """Refuse options that cannot work, before any time is spent."""
    if args.statistics and args.output_format not in (*TEXT_FORMATS, "json"):
        raise UsageError(f"--statistics has no {args.output_format} form; use full or json")
    validate_file(args)


def validate_file(args: argparse.Namespace) -> None:
    if args.output_file and args.output_file.lower().endswith(SUFFIXES):
        raise UsageError(f"--output-file would put the report in place of {args.output_file}")


def publish(
    findings: Sequence[Finding],
    args: argparse.Namespace,
    scope: str,
    remarks: Sequence[str] = (),
    gaps: Sequence[Caveat] = (),
    *,
    every_gap: bool = False,
) -> int:
    """`scope` opens the summary, as "Checked 3 files" does. Returns the exit code."""
    validate(args)
    style = style_of(args)
    if args.statistics:
        write(_statistics(findings, args.output_format, style), args)
    else:
        write(render(findings, args.output_format, **style._asdict()), args)
    to_file, for_people = goes_to_file(args), args.output_format in TEXT_FORMATS
    # No format for machines has a place for a gap, so the job's log must show it.
    if not args.quiet and (to_file or for_people or gaps):
        stream = sys.stdout if for_people and not to_file else sys.stderr
        summary = _summary(findings, scope, gaps, every_gap, style_for(stream, args.color))
        print(summary, *remarks, sep="\n", file=stream)
    return exit_code(findings, args)


def goes_to_file(args: argparse.Namespace) -> bool:
    return args.output_file not in (None, "-")


def style_of(args: argparse.Namespace) -> Style:
    return (
        Style(args.color == "always") if goes_to_file(args) else style_for(sys.stdout, args.color)
    )


def exit_code(findings: Sequence[Finding], args: argparse.Namespace) -> int:
    failed = any(args.fail_on in ("warning", found.severity, found.impact) for found in findings)
    return int(failed and not args.exit_zero)


def write(report: str, args: argparse.Namespace) -> None:
    if not goes_to_file(args):
        sys.stdout.write(report)
        return
    from pathlib import Path

    path = Path(args.output_file)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(report, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"cannot write {args.output_file}: {error.strerror}") from error


def _summary(
    findings: Sequence[Finding], scope: str, gaps: Sequence[Caveat], every_gap: bool, style: Style
) -> str:
    color = BOLD if findings or gaps else GREEN
    lines = [f"{scope}: {paint(coverage.totals(findings), color, style)}."]
    if gaps:
        lines += coverage.lost_track(gaps, style.encoding, every=every_gap)
    if len(by_cause(findings)) > 1:
        first = min(findings, key=urgency)
        where = line_of(first.span, style.encoding)
        lines.append(f"Start with {first.code} ({first.name}) at {where}.")
    if unchecked := {finding.span.filename for finding in findings if finding.code == "LG001"}:
        lines.append(f"{counted(len(unchecked), 'file')} could not be checked in full (LG001).")
    if fixable := sum(finding.fix is not None for finding in findings):
        lines.append(f"`--fix` repairs {fixable:,} of them, and `--diff` shows how.")
    return "\n".join(lines)


def _statistics(findings: Sequence[Finding], output_format: str, style: Style) -> str:
    counts = Counter(sorted((finding.code, finding.name) for finding in findings)).most_common()
    if output_format == "json":
        from leakguard.report.json import dump

        rows = [{"code": code, "name": name, "count": count} for (code, name), count in counts]
        return dump(rows)
    return "".join(
        f"{count:>{len(str(len(findings)))}}  {paint(code, RED, style)}  {name}\n"
        for (code, name), count in counts
    )
