"""`leakguard check`."""

from __future__ import annotations

import argparse
import os
import sys

from leakguard.config.settings import Settings, UsageError
from leakguard.frontends.cli import checking, options, output
from leakguard.frontends.cli.console import complain
from leakguard.model.display.text import counted, printable, relative_path
from leakguard.model.findings import Finding
from leakguard.syntax.document import SUFFIXES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from leakguard.project.session import CheckRequest, ProjectSession

_DEFAULT_BASELINE = "leakguard-baseline.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "leakguard check [OPTIONS] [PATH ...]"
    parser.epilog = "Exit codes: 0 clean; 1 findings, or a file not checked; 2 an error."
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="files and folders (default: .); - is stdin"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="say what was not looked at")
    options.add_selection(parser)

    files = parser.add_argument_group("files")
    files.add_argument(
        "--exclude",
        "--extend-exclude",
        action="append",
        default=[],
        metavar="PATTERNS",
        help="skip these too: patterns as in .gitignore, with commas between",
    )
    files.add_argument(
        "--force-exclude", action="store_true", help="skip excluded files even if they are named"
    )
    files.add_argument("--stdin-filename", metavar="FILE", help="check standard input as this file")
    files.add_argument("--no-data", action="store_true", help="open no data file")
    files.add_argument("-n", "--no-cache", action="store_true", help="read and write no cache")

    repairs = parser.add_argument_group("repairs").add_mutually_exclusive_group()
    repairs.add_argument("--fix", action="store_true", help="repair what can be repaired safely")
    repairs.add_argument("--diff", action="store_true", help="print the repairs, and write nothing")

    baseline = parser.add_argument_group("baseline")
    which = baseline.add_mutually_exclusive_group()
    which.add_argument("--baseline", metavar="FILE", help="report only what this file lacks")
    which.add_argument("--no-baseline", action="store_true", help="leave the configured one aside")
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
            return fix.execute(session, _request(args), args)
        if args.write_baseline is not None:
            return _write_baseline(session, args)
        return checking.report(checking.run(session, _request(args), args), args)


def _request(args: argparse.Namespace) -> CheckRequest:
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


def _write_baseline(session: ProjectSession, args: argparse.Namespace) -> int:
    from leakguard.project.baseline import Baseline

    named: str = args.write_baseline
    if os.path.isdir(named) or named.endswith(SUFFIXES):  # `--write-baseline src`
        args.paths.append(named)
        named = ""
    request = _request(args)._replace(baseline=False)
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
