"""`leakguard explain`: the audit of each evaluation, sound or not."""

from __future__ import annotations

import argparse
import sys

from leakguard.frontends.cli import checking, options, output
from leakguard.report import audit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "leakguard explain [OPTIONS] [PATH ...]"
    parser.epilog = "Exit codes: 0 written, whatever it says; 2 an error."
    options.add_files(parser)
    options.add_selection(parser)
    options.add_baseline(parser)
    options.add_destination(parser, audit.FORMATS)


def execute(args: argparse.Namespace) -> int:
    from leakguard.report.audit.outline import AuditReport

    output.validate_file(args)
    with checking.open_session() as session:
        checked = checking.run(session, checking.request(args)._replace(audit=True), args)
    report = AuditReport(checked.audits, checked.findings, len(checked.files))
    output.write(audit.render(report, args.output_format, output.style_of(args)), args)
    if output.goes_to_file(args) and not args.quiet:
        print(report.summary, file=sys.stderr)
    for remark in () if args.quiet else checking.skipped(checked.skipped):
        print(remark, file=sys.stderr)
    return 2 if checked.failures else 0
