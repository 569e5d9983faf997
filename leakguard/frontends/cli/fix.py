"""`leakguard check --fix` and `--diff`."""

from __future__ import annotations

import argparse
import difflib
import io
import os
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout

from leakguard.frontends.cli import checking, output
from leakguard.frontends.cli.console import complain
from leakguard.model.display.text import counted, place, printable, relative_path
from leakguard.project.session import Checked, CheckRequest, ProjectSession
from leakguard.repairs.verify import Repaired, RepairResult, repair
from leakguard.repairs.writing import replace_file
from leakguard.syntax.document import is_notebook, read_document

_SCORES_WILL_CHANGE = (
    "Scores will change, most often downwards: the old ones drew on held-out rows, or measured "
    "something other than they claimed. Run the code again, and retrain what it saves."
)


def execute(session: ProjectSession, request: CheckRequest, args: argparse.Namespace) -> int:
    checked = checking.run(session, request, args)
    outcome = repair(session, request, checked)
    _explain(outcome, args)
    if args.diff:
        return _show(checked, outcome, args)
    if request.overrides:  # standard input goes to standard output, as a formatter's does
        ((path, content),) = request.overrides.items()
        content = outcome.files[path].new if path in outcome.files else content
        sys.stdout.buffer.write(content.encode() if isinstance(content, str) else content)
        with redirect_stdout(sys.stderr):
            _announce(outcome.files, "Repaired", args)
            return checking.report(outcome.after, args)
    written = {}
    for path, file in outcome.files.items():
        try:
            replace_file(path, file.old, file.new)
            written[path] = file
        except OSError as error:
            complain(
                "error", f"{relative_path(path)} was left as it is: {error.strerror}", args.color
            )
    _announce(written, "Repaired", args)
    if len(written) < len(outcome.files):
        checking.report(session.run(request), args)
        return 2
    return checking.report(outcome.after, args)


def _explain(outcome: RepairResult, args: argparse.Namespace) -> None:
    reasons = [] if args.quiet else list(outcome.withdrawn)
    if args.verbose:
        reasons += [(it, it.obstacle) for it in outcome.after.findings if it.obstacle]
    for finding, reason in reasons:
        complain(
            "note", f"{place(finding.span)}: no repair for {finding.code}: {reason}", args.color
        )


def _announce(files: dict[str, Repaired], verb: str, args: argparse.Namespace) -> None:
    if not files:
        return
    lines = [
        printable(f"{relative_path(path)}: {finding.code}: {finding.fix.message}")
        for path, file in files.items()
        for finding in file.findings
        if finding.fix
    ]
    total = f"{verb} {counted(len(lines), 'finding')} in {counted(len(files), 'file')}."
    # Even a quiet run says that scores will change; only the list is left out.
    text = args.output_format in ("full", "concise") and not (args.diff or args.quiet)
    print(
        *([] if args.quiet else lines),
        total,
        _SCORES_WILL_CHANGE,
        sep="\n",
        file=sys.stdout if text else sys.stderr,
    )
    if text:
        print()


def _show(checked: Checked, outcome: RepairResult, args: argparse.Namespace) -> int:
    for path, file in outcome.files.items():
        for line in _patch(path, file):
            if sys.stdout.isatty():
                print(printable(line.decode(errors="replace").rstrip("\r\n").expandtabs()))
            else:
                sys.stdout.buffer.write(line)
    sys.stdout.flush()
    _announce(outcome.files, "`--fix` would repair", args)
    if (left := len(outcome.after.findings)) and not args.quiet:
        print(f"No repair for {counted(left, 'finding')}; see `leakguard check`.", file=sys.stderr)
    return 2 if checked.failures else output.exit_code(checked.findings, args)


def _patch(path: str, file: Repaired) -> Iterator[bytes]:
    """For a script, a patch that `git apply` takes; for a notebook, one for each cell's source."""
    name = relative_path(path).replace(os.sep, "/").lstrip("/")
    if not is_notebook(path):
        yield from _unified(name, file.old, file.new)
        return
    before, after = (read_document(path, content).cells for content in (file.old, file.new))
    for cells in zip(before, after, strict=True):
        old, new = (f"{cell.text}\n".encode(errors="replace") for cell in cells)
        yield from _unified(f"{name}:cell {cells[0].number}", old, new)


def _unified(title: str, old: bytes, new: bytes) -> Iterator[bytes]:
    before, after = (io.BytesIO(content).readlines() for content in (old, new))
    source, target = (os.fsencode(f"{side}/{title}") for side in "ab")
    for line in difflib.diff_bytes(difflib.unified_diff, before, after, source, target):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
