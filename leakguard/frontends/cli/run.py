"""`leakguard run`: run a script, a notebook or a module under an audit."""

from __future__ import annotations

import argparse
import importlib.util
import os
import runpy
import sys
import traceback
from collections.abc import Callable
from functools import partial

from leakguard.config.settings import UsageError
from leakguard.frontends.audit import remarks_on, scope_of
from leakguard.frontends.cli import options, output
from leakguard.model.effects import DEFAULT_BUDGET, MeasureOptions, checked_budget
from leakguard.runtime.auditing import Audit
from leakguard.runtime.notebooks import RunnableNotebook
from leakguard.runtime.sites import OWN_FILES
from leakguard.runtime.tracing import nothing_scored
from leakguard.syntax.document import Unreadable, is_notebook

_CUT_SHORT = "The program failed, so rules that need the whole run were not decided."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] (SCRIPT | NOTEBOOK | -m MODULE) [ARGUMENT ...]"
    parser.add_argument(
        "-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as python -m does"
    )
    parser.add_argument(
        "script", nargs=argparse.REMAINDER, metavar="SCRIPT", help="the script and its arguments"
    )
    options.add_selection(parser)
    options.add_output(parser, "html")
    group = parser.add_argument_group("measuring")
    group.add_argument(
        "--measure", action="store_true", help="replay the run, to see what each finding is worth"
    )
    group.add_argument(
        "--measure-budget",
        metavar="SECONDS",
        help=f"as --measure, and stop after this long (default: {DEFAULT_BUDGET:g})",
    )


def execute(args: argparse.Namespace) -> int:
    output.validate(args)
    if args.output_format == "html" and not output.goes_to_file(args):
        raise UsageError("the page needs a file of its own; name one with --output-file")
    home = os.getcwd()
    program, folder = _module(args.module + args.script) if args.module else _script(args.script)
    entry = f"<{sys.argv[0]}>" if args.module else os.path.abspath(sys.argv[0])
    audit = Audit(options.configuration(args), folder, _measuring(args))
    streams = sys.stdout, sys.stderr
    with audit.watching():
        status = _run(program)
    sys.stdout, sys.stderr = streams
    os.chdir(home)
    outcome = audit.outcome(finished=not status)
    findings = list(outcome.findings)
    if not status and all(finding.code != "LG003" for finding in findings):
        findings += nothing_scored(audit.recording, audit.configuration, folder, entry)
    remarks = [*remarks_on(outcome), *([_CUT_SHORT] if status else [])]
    if isinstance(program, RunnableNotebook) and program.skipped:
        cells = ", ".join(map(str, program.skipped))
        remarks.append(f"Magics and shell commands were not run, in these cells: {cells}.")
    if args.output_format == "html":  # a run is costly, so the terminal gets its report too
        from leakguard.frontends.cli.run_page import render_page

        output.write(render_page(audit, findings, finished=not status), args)
        args.output_format, args.output_file = "full", None
    gaps = outcome.traced.gaps
    verdict = output.publish(findings, args, scope_of(outcome), remarks, gaps, every_gap=True)
    return status or verdict


def _measuring(args: argparse.Namespace) -> MeasureOptions | None:
    if not args.measure and args.measure_budget is None:
        return None
    try:
        budget = checked_budget(
            DEFAULT_BUDGET if args.measure_budget is None else args.measure_budget
        )
    except ValueError:
        raise UsageError("--measure-budget takes a positive number of seconds") from None
    return MeasureOptions(budget, None if args.quiet else partial(print, file=sys.stderr))


def _script(words: list[str]) -> tuple[Callable[[], object], str]:
    words = words[1:] if words[:1] == ["--"] else words
    if not words:
        raise UsageError("name a script to run, or a module with -m")
    if not os.path.exists(words[0]):
        raise UsageError(f"{words[0]} does not exist")
    path = os.path.abspath(words[0])
    sys.argv[:] = words
    sys.path[0] = os.path.dirname(os.path.realpath(path))
    if is_notebook(path):
        try:
            return RunnableNotebook(path), os.path.dirname(path)
        except Unreadable as error:
            raise UsageError(f"cannot run {words[0]}: {error}") from None
    return partial(runpy.run_path, path, run_name="__main__"), os.path.dirname(path)


def _module(words: list[str]) -> tuple[Callable[[], object], str]:
    sys.argv[:] = words
    sys.path[0] = os.getcwd()
    # Only the top of the name, since finding the rest would run its packages unwatched.
    top = words[0].partition(".")[0]
    if not top or importlib.util.find_spec(top) is None:
        raise UsageError(f"there is no module named {words[0]}")
    return partial(runpy.run_module, words[0], run_name="__main__", alter_sys=True), os.getcwd()


def _run(program: Callable[[], object]) -> int:
    """The status with which Python would have ended, after printing what it would have."""
    try:
        program()
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        if sys.excepthook is sys.__excepthook__:
            _print_without_our_frames(error)
        else:
            sys.excepthook(type(error), error, error.__traceback__)
        return 1
    return 0


def _print_without_our_frames(error: BaseException) -> None:
    shown = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = shown
    hidden = (*OWN_FILES, "<frozen runpy>", runpy.__file__)
    while link:
        link.stack[:] = [frame for frame in link.stack if not frame.filename.startswith(hidden)]
        link = link.__cause__ or link.__context__
    shown.print()
