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
from leakguard.model.findings import Finding
from leakguard.model.priority import by_cause, urgency
from leakguard.report import TEXT_FORMATS, render
from leakguard.syntax.document import SUFFIXES


def validate(args: argparse.Namespace) -> None:
    """Refuse options that cannot work, before any time is spent."""
    if args.statistics and args.output_format not in (*TEXT_FORMATS, "json"):
        raise UsageError(f"--statistics has no {args.output_format} form; use full or json")
    if args.output_file and args.output_file.lower().endswith(SUFFIXES):
        raise UsageError(f"--output-file would put the report in place of {args.output_file}")


def publish(
    findings: Sequence[Finding], args: argparse.Namespace, scope: str, remarks: Sequence[str] = ()
) -> int:
    """`scope` is what was checked, such as "3 files". Returns the exit code."""
    validate(args)
    to_file = args.output_file not in (None, "-")
    style = Style(args.color == "always") if to_file else style_for(sys.stdout, args.color)
    if args.statistics:
        report = _statistics(findings, args.output_format, style)
    else:
        report = render(findings, args.output_format, **style._asdict())
    if to_file:
        _write(args.output_file, report)
    else:
        sys.stdout.write(report)
    if not args.quiet and (to_file or args.output_format in TEXT_FORMATS):
        stream = sys.stderr if to_file else sys.stdout
        summary = _summary(findings, scope, style_for(stream, args.color))
        print(summary, *remarks, sep="\n", file=stream)
    return exit_code(findings, args)


def exit_code(findings: Sequence[Finding], args: argparse.Namespace) -> int:
    failed = any(args.fail_on in ("warning", found.severity, found.impact) for found in findings)
    return int(failed and not args.exit_zero)


def _write(path: str, report: str) -> None:
    from pathlib import Path

    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(report, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error


def _summary(findings: Sequence[Finding], scope: str, style: Style) -> str:
    if not findings:
        return f"Checked {scope}: {paint('no findings', GREEN, style)}."
    severities = Counter(finding.severity for finding in findings)
    totals = " and ".join(counted(count, name) for name, count in sorted(severities.items()))
    lines = [f"Checked {scope}: {paint(totals, BOLD, style)}."]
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
