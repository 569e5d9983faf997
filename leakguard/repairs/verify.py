"""Makes repairs in memory, and keeps those after which a new check finds less and nothing new."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from leakguard.model.findings import Finding, Fix
from leakguard.project.discovery import project_root
from leakguard.project.execution.jobs import identity
from leakguard.project.session import Checked, CheckRequest, ProjectSession
from leakguard.repairs.content import edited
from leakguard.repairs.importers import Importers
from leakguard.repairs.obstacles import Unsafe
from leakguard.syntax.document import Unreadable, read_bytes

Key = tuple[str, str, str]
_SPLIT_CODES = ("LG201", "LG202")
_MOST_STEPS = 8


class Repaired(NamedTuple):
    old: bytes
    new: bytes
    findings: list[Finding]  # those whose repairs were made, in order


class RepairResult(NamedTuple):
    files: dict[str, Repaired]
    withdrawn: list[tuple[Finding, str]]  # repairs that failed their proof, and why
    after: Checked


class _Trial(NamedTuple):
    findings: list[Finding]
    content: bytes
    steps: int = 1


def repair(
    session: ProjectSession, request: CheckRequest, checked: Checked, only: Finding | None = None
) -> RepairResult:
    """With `only`, the other findings are left as they are."""
    return _Verifier(session, request, only).run(checked)


class _Verifier:
    def __init__(
        self, session: ProjectSession, request: CheckRequest, only: Finding | None
    ) -> None:
        self._only = only
        self._session = session
        self._request = request
        self._files: dict[str, Repaired] = {}
        self._withdrawn: list[tuple[Finding, str]] = []
        self._importers = Importers()
        self._one_by_one: set[str] = set()  # files in which repairs failed together

    def run(self, checked: Checked) -> RepairResult:
        fixable = {it.span.filename for it in checked.findings if it.fix}
        for path in sorted(fixable.intersection(checked.files)):
            try:
                content = (
                    self._request.overrides[path]
                    if path in self._request.overrides
                    else read_bytes(path)
                )
            except Unreadable:
                continue
            content = content.encode() if isinstance(content, str) else content
            self._files[path] = Repaired(content, content, [])
        # The edits must be planned on these very bytes, which the first check may not have seen.
        for batch in _batches(self._files):
            self._repair_all(batch)
        after = self._confirm(checked)
        files = {path: file for path, file in self._files.items() if file.findings}
        return RepairResult(files, self._withdrawn, self._without_withdrawn(after))

    def _check(self, paths: Iterable[str], trials: dict[str, bytes] | None = None) -> Checked:
        contents = {path: file.new for path, file in self._files.items()}
        overrides = {**self._request.overrides, **contents, **(trials or {})}
        return self._session.run(
            self._request._replace(paths=list(paths), overrides=overrides, force_exclude=False)
        )

    def _repair_all(self, paths: list[str]) -> None:
        """One trial a file at a time, since each moves the lines that the next one edits."""
        known = _by_file(self._check(paths), paths)
        trials = {path: trial for path in paths if (trial := self._next(path, known[path]))}
        while trials:
            checked = self._check(trials, {path: trial.content for path, trial in trials.items()})
            for path, result in _by_file(checked, list(trials)).items():
                trial = trials.pop(path)
                if following := self._judge(path, trial, known[path], result):
                    trials[path] = following
                    continue
                if self._files[path].new is trial.content:
                    known[path] = result
                if following := self._next(path, known[path]):
                    trials[path] = following

    def _judge(self, path: str, trial: _Trial, known: Checked, result: Checked) -> _Trial | None:
        """Keep a trial, withdraw it, or go on with the repair of what it has brought."""
        before, after = _tally(known), _tally(result)
        new = after - before
        remaining = Counter(map(_key, trial.findings)) - (before - after)
        if not (new or remaining):
            file = self._files[path]
            self._files[path] = Repaired(file.old, trial.content, file.findings + trial.findings)
        elif len(trial.findings) > 1:
            self._one_by_one.add(path)
        else:
            # A step that is moved behind a hold-out split may still stand before another split.
            own = (it for it in result.findings if it.fix and it.span.filename == path)
            others = [it for it in known.findings if it is not trial.findings[0]]
            left = (it for it in own if _key(it) in new + remaining)
            brought = (it for it in left if not any(_is_same(it, other) for other in others))
            fix = next((it.fix for it in brought), None) if trial.steps < _MOST_STEPS else None
            if fix:
                with suppress(Unsafe):
                    content = self._made(path, trial.content, [fix])
                    return _Trial(trial.findings, content, trial.steps + 1)
            reason = f"it would bring {min(new)[0]}" if new else "the finding would remain"
            self._withdrawn.append((trial.findings[0], reason))
        return None

    def _made(self, path: str, content: bytes, fixes: list[Fix]) -> bytes:
        """Raises `Unsafe`."""
        for fix in fixes:
            self._importers.require_unaffected(path, fix)
        return edited(path, content, [edit for fix in fixes for edit in fix.edits])

    def _next(self, path: str, checked: Checked) -> _Trial | None:
        """Splits are repaired first, since the other repairs build on them."""
        content = self._files[path].new
        own = (it for it in checked.findings if it.fix and it.span.filename == path)
        offered = [it for it in own if not self._is_withdrawn(it)]
        if self._only:
            is_done = bool(self._files[path].findings)
            offered = [it for it in offered if identity(it) == identity(self._only) and not is_done]
        offered.sort(key=lambda it: it.code not in _SPLIT_CODES)
        for finding in offered:
            assert finding.fix
            if _is_local(finding) and path not in self._one_by_one:
                batch = [it for it in offered if it.code == finding.code and _is_local(it)]
                fixes = [it.fix for it in batch if it.fix]
                with suppress(Unsafe):
                    return _Trial(batch, self._made(path, content, fixes))
            try:
                return _Trial([finding], self._made(path, content, [finding.fix]))
            except Unsafe as obstacle:
                self._withdrawn.append((finding, str(obstacle)))
        return None

    def _confirm(self, before: Checked) -> Checked:
        """Check all repairs together, and take back those of a project that has a new finding."""
        while changed := [path for path, file in self._files.items() if file.findings]:
            contents = {path: self._files[path].new for path in changed}
            after = self._session.run(
                self._request._replace(overrides={**self._request.overrides, **contents})
            )
            new = _tally(after) - _tally(before)
            harmed = {project_root(path): code for code, path, _ in new}
            suspects = [path for path in changed if project_root(path) in harmed]
            if not suspects:
                return after
            for path in suspects:
                reason = f"it would bring {harmed[project_root(path)]} elsewhere in the project"
                self._withdrawn += [(it, reason) for it in self._files.pop(path).findings]
        return before

    def _is_withdrawn(self, finding: Finding) -> bool:
        return any(_is_same(it, finding) for it, _ in self._withdrawn)

    def _without_withdrawn(self, checked: Checked) -> Checked:
        findings = [
            it._replace(fix=None) if self._is_withdrawn(it) else it for it in checked.findings
        ]
        return checked._replace(findings=findings)


def _batches(files: dict[str, Repaired], size: int = 50) -> list[list[str]]:
    """Workers are sent every override with each task, so a check gets few files."""
    paths = list(files)
    return [paths[start : start + size] for start in range(0, len(paths), size)]


def _is_local(finding: Finding) -> bool:
    """Repairs that each rewrite just their own statement, and add none, can be tried together."""
    edits = finding.fix.edits if finding.fix and finding.code not in _SPLIT_CODES else ()
    in_place = [edit.span[:6] for edit in edits] == [finding.statement[:6]]
    return in_place and edits[0].content.count("\n") < len(finding.statement.lines)


def _key(finding: Finding) -> Key:
    """What stays the same when lines move."""
    return finding.code, finding.span.filename, finding.message


def _is_same(one: Finding, other: Finding) -> bool:
    return _key(one) == _key(other) and one.statement.lines == other.statement.lines


def _tally(checked: Checked) -> Counter[Key]:
    return Counter(map(_key, [*checked.findings, *checked.accepted]))


def _by_file(checked: Checked, paths: list[str]) -> dict[str, Checked]:
    """For each file, the findings whose trace passes through it."""

    def touching(findings: list[Finding], path: str) -> list[Finding]:
        return [
            finding
            for finding in findings
            if path in (finding.span.filename, *(label.span.filename for label in finding.trace))
        ]

    return {
        path: checked._replace(
            findings=touching(checked.findings, path), accepted=touching(checked.accepted, path)
        )
        for path in paths
    }
