"""Runs a check for the command, and reports it."""

from __future__ import annotations

import argparse
import os

from leakguard.frontends.cli import output
from leakguard.frontends.cli.console import Progress, complain
from leakguard.model.display.text import counted, printable, relative_path
from leakguard.model.priority import urgency

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from leakguard.project.session import Checked, CheckRequest, ProjectSession

_NAMED_AT_MOST = 3


def open_session() -> ProjectSession:
    from leakguard.project.session import ProjectSession
    from leakguard.repairs.planning import with_fixes

    return ProjectSession(with_fixes, own_process=True)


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
    remarks = list(_skipped(checked.skipped))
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
    status = output.publish(checked.findings, args, counted(len(checked.files), "file"), remarks)
    return 2 if checked.failures else status


def _skipped(reasons: dict[str, str]) -> Iterator[str]:
    for reason in dict.fromkeys(reasons.values()):
        paths = [path for path in reasons if reasons[path] == reason]
        names = ", ".join(printable(relative_path(path)) for path in paths[:_NAMED_AT_MOST])
        more = f" and {len(paths) - _NAMED_AT_MOST:,} more" if paths[_NAMED_AT_MOST:] else ""
        yield f"Skipped {names}{more}: {reason}."
