"""Makes repairs in memory, and keeps those after which a new check finds less and nothing new."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from leakguard.model.findings import Finding
from leakguard.project.discovery import project_root
from leakguard.project.session import Checked, CheckRequest, ProjectSession
from leakguard.repairs.content import edited
from leakguard.repairs.importers import Importers
from leakguard.repairs.script import Unsafe
from leakguard.syntax.document import Unreadable, read_bytes

Key = tuple[str, str, str]


class Repaired(NamedTuple):
    old: bytes
    new: bytes
    findings: list[Finding]  # those whose repairs were made, in order


class RepairResult(NamedTuple):
    files: dict[str, Repaired]
    withdrawn: list[tuple[Finding, str]]  # repairs that failed their proof, and why
    after: Checked


def repair(session: ProjectSession, request: CheckRequest, checked: Checked) -> RepairResult:
    return _Verifier(session, request).run(checked)


class _Verifier:
    def __init__(self, session: ProjectSession, request: CheckRequest) -> None:
        self._session = session
        self._request = request
        self._files: dict[str, Repaired] = {}
        self._withdrawn: list[tuple[Finding, str]] = []
        self._importers = Importers()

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
        """One repair a file at a time, since each moves the lines that the next one edits."""
        known = _by_file(self._check(paths), paths)
        while trials := {path: trial for path in known if (trial := self._next(path, known[path]))}:
            checked = self._check(trials, {path: content for path, (_, content) in trials.items()})
            known = {path: known[path] for path in trials}
            for path, result in _by_file(checked, list(trials)).items():
                finding, content = trials[path]
                before, after = _tally(known[path]), _tally(result)
                if new := after - before:
                    self._withdrawn.append((finding, f"it would bring {min(new)[0]}"))
                elif after[_key(finding)] >= before[_key(finding)]:
                    self._withdrawn.append((finding, "the finding would remain"))
                else:
                    file = self._files[path]
                    self._files[path] = Repaired(file.old, content, [*file.findings, finding])
                    known[path] = result

    def _next(self, path: str, checked: Checked) -> tuple[Finding, bytes] | None:
        content = self._files[path].new
        for finding in checked.findings:
            if finding.fix and finding.span.filename == path and not self._is_withdrawn(finding):
                try:
                    self._importers.require_unaffected(path, content, finding.fix)
                    return finding, edited(path, content, finding.fix.edits)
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
        return any(
            _key(it) == _key(finding) and it.statement.lines == finding.statement.lines
            for it, _ in self._withdrawn
        )

    def _without_withdrawn(self, checked: Checked) -> Checked:
        findings = [
            it._replace(fix=None) if self._is_withdrawn(it) else it for it in checked.findings
        ]
        return checked._replace(findings=findings)


def _batches(files: dict[str, Repaired], size: int = 50) -> list[list[str]]:
    """Workers are sent every override with each task, so a check gets few files."""
    paths = list(files)
    return [paths[start : start + size] for start in range(0, len(paths), size)]


def _key(finding: Finding) -> Key:
    """What stays the same when lines move."""
    return finding.code, finding.span.filename, finding.message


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
