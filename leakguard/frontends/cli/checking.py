"""Runs a check for the command, and reports it."""

from __future__ import annotations

import argparse
import os
import sys

from leakguard.config.settings import UsageError
from leakguard.frontends.cli import options, output
from leakguard.frontends.cli.console import Progress, complain
from leakguard.model.display.text import counted, printable, relative_path
from leakguard.model.priority import urgency
from leakguard.report import coverage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from leakguard.project.session import Checked, CheckRequest, ProjectSession

_NAMED_AT_MOST = 3


def open_session() -> ProjectSession:
    from leakguard.project.session import ProjectSession
    from leakguard.repairs.planning import with_fixes

    return ProjectSession(with_fixes, own_process=True)


def request(args: argparse.Namespace) -> CheckRequest:
    from leakguard.project.session import CheckRequest

    patterns = tuple(part.strip() for entry in args.exclude for part in entry.split(","))
    configuration = options.configuration(args, use_data=not args.no_data, exclude=patterns)
    paths, overrides = args.paths or [os.curdir], {}
    if args.stdin_filename or "-" in paths:
        if others := [path for path in args.paths if path not in ("-", args.stdin_filename)]:
            raise UsageError(f"standard input is checked alone, but {others[0]} was given too")
        paths = [os.path.abspath(args.stdin_filename or "<stdin>.py")]
        overrides = {paths[0]: sys.stdin.buffer.read()}
    return CheckRequest(
        paths,
        configuration,
        cache=not args.no_cache,
        force_exclude=args.force_exclude,
        overrides=overrides,
        baseline=args.baseline or not args.no_baseline,
    )


def run(session: ProjectSession, request: CheckRequest, args: argparse.Namespace) -> Checked:
    """Check with progress on the terminal, and say what stood in the way."""
    with Progress(quiet=args.quiet) as progress:
        checked = session.run(request, progress)
    if args.verbose:
        folders = sorted({os.path.dirname(path) for path in checked.files})
        for path in dict.fromkeys(
            request.configuration.settings_for(each).path for each in folders
        ):
            used = f"configured by {relative_path(path)}" if path else "using the default settings"
            complain("note", used, args.color)
        for note in checked.notes:
            complain("note", note, args.color)
        for line in "\n".join(checked.failures).splitlines():
            complain("note", line, args.color)
    elif checked.failures:
        complain("error", "a bug in leakguard left files unchecked; --verbose shows it", args.color)
    for warning in () if args.quiet else checked.warnings:
        complain("warning", warning, args.color)
    if not (checked.files or checked.skipped or args.quiet or args.force_exclude):
        complain("warning", "no Python files or notebooks were found", args.color)
    return checked


def report(checked: Checked, args: argparse.Namespace) -> int:
    remarks = list(skipped(checked.skipped))
    if accepted := len(checked.accepted):
        unchecked = sum(finding.code == "LG001" for finding in checked.accepted)
        among = f", {unchecked:,} of them for code that was not checked" if unchecked else ""
        remarks.append(f"The baseline hides {counted(accepted, 'finding')}{among}.")
    if stale := checked.stale_entries:
        entries = "1 stale entry" if stale == 1 else f"{stale:,} stale entries"
        remarks.append(f"The baseline has {entries}, which `--write-baseline` drops.")
    if vague := checked.vague_entries:
        remarks.append(
            f"For {counted(vague, 'finding')}, the baseline would accept a new column too; "
            "`--write-baseline` records today's."
        )
    leaks = (it.code for it in sorted(checked.findings, key=urgency) if it.code[:3] != "LG0")
    if args.output_format == "full" and (code := next(leaks, None)):
        remarks.append(
            f"`leakguard rule {code}` explains a rule; "
            f"`# leakguard: ignore[{code}] reason` accepts a finding."
        )
    followed = sum(trail.followed for trail in checked.evaluations)
    scope = coverage.scope(followed, len(checked.evaluations), len(checked.files))
    status = output.publish(checked.findings, args, scope, remarks, checked.gaps)
    return 2 if checked.failures else status


def skipped(reasons: dict[str, str]) -> Iterator[str]:
    for reason in dict.fromkeys(reasons.values()):
        paths = [path for path in reasons if reasons[path] == reason]
        names = ", ".join(printable(relative_path(path)) for path in paths[:_NAMED_AT_MOST])
        more = f" and {len(paths) - _NAMED_AT_MOST:,} more" if paths[_NAMED_AT_MOST:] else ""
        yield f"Skipped {names}{more}: {reason}."
