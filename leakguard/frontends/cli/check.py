"""`leakguard check`."""

from __future__ import annotations

import argparse
import os

from leakguard.config.settings import Settings, UsageError
from leakguard.frontends.cli import checking, options, output
from leakguard.frontends.cli.console import complain
from leakguard.model.display.text import counted, printable, relative_path
from leakguard.model.findings import Finding
from leakguard.syntax.document import SUFFIXES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from leakguard.project.session import ProjectSession

_DEFAULT_BASELINE = "leakguard-baseline.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "leakguard check [OPTIONS] [PATH ...]"
    parser.epilog = "Exit codes: 0 clean; 1 findings, or a file not checked; 2 an error."
    options.add_files(parser)
    options.add_selection(parser)

    repairs = parser.add_argument_group("repairs").add_mutually_exclusive_group()
    repairs.add_argument("--fix", action="store_true", help="repair what can be repaired safely")
    repairs.add_argument("--diff", action="store_true", help="print the repairs, and write nothing")

    baseline = options.add_baseline(parser)
    baseline.add_argument(
        "--write-baseline",
        nargs="?",
        const="",
        metavar="FILE",
        help=f"accept today's findings (default: the configured file, or {_DEFAULT_BASELINE})",
    )
    options.add_output(parser)


def execute(args: argparse.Namespace) -> int:
    output.validate(args)
    with checking.open_session() as session:
        if args.fix or args.diff:
            from leakguard.frontends.cli import fix

            if args.write_baseline is not None:
                raise UsageError("repair first, and then write the baseline in a run of its own")
            return fix.execute(session, checking.request(args), args)
        if args.write_baseline is not None:
            return _write_baseline(session, args)
        return checking.report(checking.run(session, checking.request(args), args), args)


def _write_baseline(session: ProjectSession, args: argparse.Namespace) -> int:
    from leakguard.project.baseline import Baseline

    named: str = args.write_baseline
    if os.path.isdir(named) or named.endswith(SUFFIXES):  # `--write-baseline src`
        args.paths.append(named)
        named = ""
    request = checking.request(args)._replace(baseline=False)
    checked = checking.run(session, request, args)
    if checked.failures:
        return checking.report(checked, args)
    unfinished = {found.span.filename for found in checked.findings if found.code == "LG001"}
    finished = {*checked.files, *checked.skipped} - unfinished

    def settings_of(path: str) -> Settings:
        return request.configuration.settings_for(os.path.dirname(path))

    def target_of(path: str) -> str:
        target = named or args.baseline or settings_of(path).baseline or _DEFAULT_BASELINE
        return os.path.abspath(target)

    def decided(path: str, code: str) -> bool:
        if code == "LG001" and path in unfinished:
            return True
        return path in finished and code in settings_of(path).codes

    by_target: dict[str, list[Finding]] = {target_of(path): [] for path in checked.files}
    for finding in checked.findings:
        by_target.setdefault(target_of(finding.span.filename), []).append(finding)
    for target, findings in by_target.items():
        size = Baseline(target, request.overrides).write(findings, decided)
        if not args.quiet:
            print(f"Wrote {counted(size, 'finding')} to {printable(relative_path(target))}.")
    if unfinished:
        count = counted(len(unfinished), "file")
        complain("warning", f"the baseline accepts {count} that could not be checked (LG001)")
    return 0
