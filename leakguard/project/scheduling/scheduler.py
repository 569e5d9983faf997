"""Decides which of a project's files to run, in what order, and which findings to report."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable
from typing import TYPE_CHECKING, TypeVar

from leakguard.model.findings import Finding, Trail
from leakguard.project.execution.jobs import Job, JobResult, file_not_checked, identity
from leakguard.project.scheduling.file_index import FileIndex
from leakguard.project.scheduling.graph import waves
from leakguard.syntax.unit_tests import is_named_as_test

if TYPE_CHECKING:
    from leakguard.model.audit import EvaluationAudit

T = TypeVar("T")
Steps = Generator[list[Job], list[JobResult], T]  # asks for jobs that can run side by side


class Scheduler:
    def __init__(
        self, index: FileIndex, files: set[str], given: set[str], inputs: set[str], skip: bool
    ) -> None:
        """`files` are all of the project's; findings are wanted for `given`, a part of them.

        Each of `inputs`, such as a settings file, stands for the programs that depend on it.
        """
        self._index = index
        self._files = files
        self._entries = files  # without the unit tests, once they are known
        self.unit_tests: set[str] = set()
        self._given = given
        self._inputs = inputs
        self.unused_inputs = set(inputs)
        self._skip = skip
        self._alone: dict[str, JobResult] = {}
        self._called: dict[str, set[str]] = {}  # by the file that holds the function
        self._results: dict[Job, JobResult] = {}

    def findings(self) -> Steps[list[Finding]]:
        index, given = self._index, self._given
        tests = (path for path in self._files if is_named_as_test(path))
        self.unit_tests = {path for path in tests if index.fact(path, "only_tests")}
        entries = self._entries = self._files - self.unit_tests
        index.follow_imports(entries)
        modelling = (path for path in index.imports if index.fact(path, "matters"))
        relevant = index.with_importers(modelling) & entries if self._skip else entries
        if self._inputs:
            given = self._given = given | (yield from self._readers(relevant))
        touched = index.with_importers(given) & entries
        yield from self._run_alone(touched & relevant)
        yield from self._run_stages(touched, relevant)
        findings = [
            file_not_checked(path, cause)
            for path in sorted(given)
            if (cause := index.fact(path, "unreadable"))
        ]
        if given == self._files:
            findings += [found for _, result in self._in_order() for found in result.findings]
        else:
            findings += yield from self._touching()
        return [
            finding
            for finding in findings
            if finding.span.filename in self._files or self._is_traced_to_given(finding)
        ]

    def results_for_given(self) -> list[JobResult]:
        """Those of the programs that a given file is a part of."""
        return [result for _, result in self._in_order() if result.modules() & self._given]

    def callers(self) -> list[str]:
        """The programs that import a given file, and that nothing imports."""
        others = (self._index.with_importers(self._given) & self._alone.keys()) - self._given
        return sorted(others - self._index.importers.keys())

    def evaluations_for_given(self) -> tuple[list[Trail], list[EvaluationAudit]]:
        """Those of the given scripts, and any others whose rows pass through a given file."""
        trails: list[Trail] = []
        audits: list[EvaluationAudit] = []
        for job, result in self._in_order():
            own = self._given.issuperset(job.entries)
            wanted = [it for it in result.evaluations if own or self._given.intersection(it.files)]
            keys = {trail.key for trail in wanted}
            trails += wanted
            audits += [audit for audit in result.audits if audit.key in keys]
        return trails, audits

    def _in_order(self) -> list[tuple[Job, JobResult]]:
        return sorted(self._results.items(), key=lambda pair: pair[0])

    def _job(self, entries: Iterable[str]) -> Job:
        """Only an entry's importers count, so that the job is the same whatever else has run."""
        entries = tuple(entries)
        called = [key for entry in entries for key in self._called.get(entry, ())]
        return Job(entries, tuple(sorted(called)))

    def _readers(self, relevant: set[str]) -> Steps[set[str]]:
        """Paths are often computed, so only running every program shows which read the inputs."""
        from leakguard.project.scheduling.stages import Stages

        stages = Stages(self._index, self._entries, self._alone, self._skip)
        while wanted := stages.still_to_run(relevant):
            yield from self._run_alone(wanted)
        inputs = {os.path.realpath(path) for path in self._inputs}
        readers, used = set(), set()
        for entry, result in self._alone.items():
            paths = (query[1] for query, _ in result.queries if query[0] in ("text", "data"))
            if own := inputs.intersection(map(os.path.realpath, paths)):
                readers.add(entry)
                used |= own
        self.unused_inputs = {path for path in self._inputs if os.path.realpath(path) not in used}
        return readers

    def _run_alone(self, entries: set[str]) -> Steps[None]:
        """Importers go first: a function that they call is not run again with unknown arguments."""
        new = (self._index.with_importers(entries) & self._entries) - self._alone.keys()
        passed_over = self._index.with_importers(new) - self._entries
        for wave in waves(new | passed_over, self._index.imports):
            jobs = [self._job([entry]) for entry in wave if entry in new]
            for job, result in zip(jobs, (yield jobs), strict=True):
                self._alone[job.entries[0]] = self._results[job] = result
                for key in result.called:
                    if (home := key.rpartition("::")[0]) not in self._alone:
                        self._called.setdefault(home, set()).add(key)

    def _run_stages(self, touched: set[str], relevant: set[str]) -> Steps[None]:
        """Find the entries that hand files to one another, and run each such group as one."""
        if not relevant:
            return
        from leakguard.project.scheduling.stages import Stages

        stages = Stages(self._index, self._entries, self._alone, self._skip)
        starts = touched & relevant
        if self._given != self._files:  # a stage with no ML in it may feed one that has
            starts |= touched & stages.writers()
        while wanted := stages.still_to_run(starts):
            yield from self._run_alone(wanted)
        groups = [group for group in stages.groups(starts) if not relevant.isdisjoint(group)]
        jobs = [self._job(group) for group in groups]
        together = dict(zip(jobs, (yield jobs), strict=True))
        replaced = {entry for job in jobs if together[job].finished for entry in job.entries}
        kept = {job: v for job, v in self._results.items() if job.entries[0] not in replaced}
        self._results = kept | together

    def _is_traced_to_given(self, finding: Finding) -> bool:
        spans = (finding.span, *(label.span for label in finding.trace))
        return any(span.filename in self._given for span in spans)

    def _touching(self) -> Steps[list[Finding]]:
        """The findings that the given files show, run into, or cause from afar."""
        own = {
            identity(finding)
            for path in self._given & self._alone.keys()
            for finding in self._alone[path].findings
        }
        findings: list[Finding] = []
        unattributed: dict[Job, list[Finding]] = {}
        for job, result in self._in_order():
            involved = tuple(sorted(result.modules() & self._given))
            for finding in result.findings:
                if identity(finding) in own or self._is_traced_to_given(finding):
                    findings.append(finding)
                elif involved and finding.code != "LG001":
                    unattributed.setdefault(job._replace(emptied=involved), []).append(finding)
                    unattributed.setdefault(job._replace(altered=involved), []).append(finding)
        variants = yield list(unattributed)
        for suspects, variant in zip(unattributed.values(), variants, strict=True):
            remaining = set(map(identity, variant.findings))
            findings += [finding for finding in suspects if identity(finding) not in remaining]
        return findings
