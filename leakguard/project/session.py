"""The static check from start to end, and what is kept from one check to the next."""

import os
from _thread import allocate_lock  # a cached check has no other use for `threading`
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, Self

from leakguard.config.lookup import Configuration
from leakguard.config.settings import Settings, UsageError
from leakguard.model.findings import Caveat, Finding, Trail, position
from leakguard.project.cache import Cache
from leakguard.project.evaluations import in_order, settled
from leakguard.project.execution.jobs import (
    EvaluationAudit,
    RepairPlanner,
    distinct,
    identity,
    merge_trails,
)
from leakguard.project.execution.pool import Pool, ProgressCallback
from leakguard.project.project_run import ProjectResult, ProjectRun
from leakguard.project.suppressions import Suppressions
from leakguard.project.targets import TargetCollector


class CheckRequest(NamedTuple):
    paths: Sequence[str]
    configuration: Configuration
    cache: bool = True
    force_exclude: bool = False
    overrides: Mapping[str, str | bytes] = {}  # contents that stand in for files, by absolute path
    baseline: str | bool = True  # a file, or whether to use the configured one
    skip: bool = True  # False parses the files that cannot matter too
    audit: bool = False


class Checked(NamedTuple):
    findings: list[Finding]  # sorted; without the suppressed ones and those of a baseline
    files: list[str]
    accepted: list[Finding]  # those that a baseline holds
    notes: list[str]
    failures: list[str]  # the tracebacks of internal errors
    evaluations: list[Trail]
    gaps: list[Caveat]  # those of the evaluations, unless their LG003 is suppressed or accepted
    audits: list[EvaluationAudit]  # if the request asks for them
    skipped: dict[str, str]  # files that hold nothing to check, each with the reason
    warnings: list[str]
    stale_entries: int  # those of a baseline that accept nothing any more
    vague_entries: int  # those that accept any column, since they list none
    callers: list[str]  # the programs that import the files that were asked for


class ProjectSession:
    """Keeps the caches, and a worker with its parsed modules. Checks run one at a time.

    Parsing and interpreting change process-wide state, such as the recursion limit. They happen
    in a worker, unless `own_process` says that this process is the `leakguard` command.
    While `is_abandoned` answers yes, every check raises `Cancelled`.
    """

    def __init__(
        self,
        planner: RepairPlanner,
        *,
        own_process: bool = False,
        workers: int | None = None,
        is_abandoned: Callable[[], bool] = lambda: False,
    ) -> None:
        self._planner = planner
        self._is_abandoned = is_abandoned
        self._pool = Pool(workers, own_process)
        self._caches: dict[tuple[str, str], Cache] = {}
        self._lock = allocate_lock()
        self._cancel_token = object()  # a check goes on for as long as this stays the same
        self._closed = False
        self._caches_on_disk = True

    def run(self, request: CheckRequest, progress: ProgressCallback | None = None) -> Checked:
        """Raises `UsageError` and `Cancelled`."""
        with self._checking(progress):
            result = self._analyse(request)
            suppressions = Suppressions(request.configuration, request.overrides)
            suppressions.rule_out(set(result.files).difference(result.suppressing))
            findings = suppressions.apply(result.findings)
            unfinished = {it.span.filename for it in result.findings if it.code == "LG001"}
            # A note says that the analysis went without something, nearly always a data file.
            all_data = not result.notes
            findings += suppressions.stale(result.suppressing, unfinished, all_data=all_data)
            findings.sort(key=position)
            finished = {*result.files, *result.skipped} - unfinished

            def decided(path: str, code: str) -> bool:
                return path in finished and code in suppressions.decidable(path, all_data=all_data)

            new, accepted, stale, vague = _against_baselines(request, findings, finished, decided)
            held = set(map(identity, accepted))
            gaps = [
                gap
                for gap in in_order(gap for trail in result.evaluations for gap in trail.gaps)
                if ("LG003", *gap.span[:4]) not in held and not suppressions.accepts_gap(gap.span)
            ]

            def is_accepted(finding: Finding) -> bool:
                return identity(finding) in held or not suppressions.apply([finding])

            audits = settled(result.audits, findings, is_accepted, gaps) if request.audit else []
        return Checked(
            new,
            result.files,
            accepted,
            result.notes,
            result.failures,
            result.evaluations,
            gaps,
            audits,
            result.skipped,
            [*result.warnings, *result.absent_columns],
            stale,
            vague,
            result.callers,
        )

    def cancel(self) -> None:
        """Make the checks that are running or waiting raise `Cancelled`. Any thread may call it."""
        self._cancel_token = object()

    def warm_up(self) -> None:
        """Start the worker without waiting for it, so that the first check need not."""
        with self._lock:
            self._pool.warm_up()

    def keep_caches_in_memory(self) -> None:
        """From now on, read and write no cache file."""
        self._caches_on_disk = False
        self.drop_caches()

    def drop_caches(self) -> None:
        """Free the caches in memory. The next check reads them from disk."""
        self._caches = {}

    def close(self) -> None:
        """Cancel any check, and end the worker."""
        self._closed = True
        self.cancel()
        with self._lock:
            self._pool.close()
            self.drop_caches()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _checking(self, progress: ProgressCallback | None) -> Iterator[None]:
        token = self._cancel_token
        if self._closed:
            raise UsageError("this session is closed")

        def is_cancelled() -> bool:
            return self._cancel_token is not token or self._is_abandoned()

        with self._lock, self._pool.checking(progress, is_cancelled):
            self._pool.raise_if_cancelled()
            yield
            self._pool.raise_if_cancelled()

    def _analyse(self, request: CheckRequest) -> ProjectResult:
        """The findings that touch the request's paths, before suppressions."""
        overrides = dict(request.overrides)
        collector = TargetCollector(request.configuration, partial(self._cache, request.cache))
        baseline = os.path.abspath(request.baseline) if isinstance(request.baseline, str) else ""
        targets = collector.gather(request.paths, overrides, request.force_exclude, baseline)
        # Of projects that share a configuration, each need not have every column.
        configs = Counter(target.settings.path for target in targets)
        alone = [target.root for target in targets if configs[target.settings.path] == 1]
        del collector  # so that a project's memory is freed when it is done
        by_root: dict[str, ProjectResult] = {}
        while targets:
            target = targets.pop()
            report = partial(by_root.__setitem__, target.root)
            ProjectRun(
                target, overrides, self._pool, self._planner, request.skip, request.audit, report
            ).start()
        self._pool.drain()
        results = [by_root[root] for root in sorted(by_root)]
        findings = distinct(finding for result in results for finding in result.findings)
        return ProjectResult(
            sorted(findings, key=position),
            sorted(path for result in results for path in result.files),
            sorted(path for result in results for path in result.suppressing),
            list(dict.fromkeys(note for result in results for note in result.notes)),
            sorted(failure for result in results for failure in result.failures),
            merge_trails(trail for result in results for trail in result.evaluations),
            [audit for result in results for audit in result.audits],
            dict(sorted(pair for result in results for pair in result.skipped.items())),
            list(dict.fromkeys(text for result in results for text in result.warnings)),
            [text for root in alone for text in by_root[root].absent_columns],
            [path for result in results for path in result.callers],
        )

    def _cache(self, enabled: bool, root: str, settings: Settings) -> Cache:
        key = root, settings.fingerprint()
        if not enabled:
            return Cache(*key, enabled=False)
        if key not in self._caches:
            self._caches[key] = Cache(*key, enabled=True, on_disk=self._caches_on_disk)
        return self._caches[key]


def _against_baselines(
    request: CheckRequest,
    findings: list[Finding],
    files: set[str],
    decided: Callable[[str, str], bool],
) -> tuple[list[Finding], list[Finding], int, int]:
    """The new and the accepted findings, and the numbers of stale and of vague entries."""

    def baseline_of(folder: str) -> str | None:
        if request.baseline is True:
            return request.configuration.settings_for(folder).baseline
        return request.baseline or None

    # One that was asked for by name is read in any case, so that a wrong name is an error.
    in_use = filter(None, map(baseline_of, set(map(os.path.dirname, files))))
    paths = (
        [request.baseline] if isinstance(request.baseline, str) else filter(os.path.exists, in_use)
    )
    groups: dict[str | None, list[Finding]] = {path: [] for path in sorted(paths)}
    for finding in findings:
        groups.setdefault(baseline_of(os.path.dirname(finding.span.filename)), []).append(finding)
    new, accepted, stale, vague = groups.pop(None, []), [], 0, 0
    for path, group in groups.items():
        from leakguard.project.baseline import Baseline

        assert path is not None
        comparison = Baseline(path, request.overrides).compare(group, decided)
        new += comparison.new
        accepted += comparison.accepted
        stale += comparison.stale
        vague += comparison.vague
    return sorted(new, key=position), sorted(accepted, key=position), stale, vague
