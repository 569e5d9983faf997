"""The static check from start to end, for the command, the pytest plugin and `leakguard.check`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from leakguard.config.lookup import Configuration
from leakguard.config.selection import parse_selection
from leakguard.model.findings import Finding, position
from leakguard.project import analyse
from leakguard.project.suppressions import Suppressions

StrPath = str | os.PathLike[str]


class Checked(NamedTuple):
    findings: list[Finding]  # sorted; without the suppressed ones and those of a baseline
    files: list[str]
    accepted: list[Finding]  # those that a baseline holds
    notes: list[str]
    failures: list[str]  # the tracebacks of internal errors


class Job(NamedTuple):
    paths: Sequence[str]
    configuration: Configuration
    cache: bool = True
    force_exclude: bool = False
    overrides: Mapping[str, str | bytes] = {}  # contents that stand in for files, by absolute path
    baseline: str | bool = True  # a file, or whether to use the configured one

    def run(self, progress: Callable[[int, int], None] | None = None) -> Checked:
        result = analyse(
            self.paths,
            self.configuration,
            cache=self.cache,
            force_exclude=self.force_exclude,
            overrides=self.overrides,
            progress=progress,
        )
        suppressions = Suppressions(self.configuration, self.overrides)
        suppressions.rule_out(set(result.files).difference(result.suppressing))
        findings = suppressions.apply(result.findings)
        unfinished = {found.span.filename for found in result.findings if found.code == "LG001"}
        # A note says that a verdict went without something, which is nearly always a data file.
        findings += suppressions.stale(result.suppressing, unfinished, all_data=not result.notes)
        findings.sort(key=position)
        accepted = self._accepted(findings)
        return Checked(
            [finding for finding in findings if id(finding) not in accepted],
            result.files,
            [finding for finding in findings if id(finding) in accepted],
            result.notes,
            result.failures,
        )

    def _accepted(self, findings: list[Finding]) -> set[int]:
        # A baseline that was asked for by name is read even now, so that a wrong name is an error.
        groups: dict[str, list[Finding]] = (
            {self.baseline: findings} if isinstance(self.baseline, str) else {}
        )
        for finding in findings if self.baseline is True else ():
            folder = os.path.dirname(finding.span.filename)
            if path := self.configuration.settings_for(folder).baseline:
                groups.setdefault(path, []).append(finding)
        accepted: set[int] = set()
        for path, group in groups.items():
            from leakguard.project.baseline import Baseline

            new = Baseline(path, self.overrides).new_among(group)
            accepted |= set(map(id, group)).difference(map(id, new))
        return accepted


def check(
    paths: StrPath | Iterable[StrPath] = ".",
    *,
    select: Iterable[str] | None = None,
    extend_select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    config: StrPath | None = None,
    baseline: StrPath | None = None,
    use_data: bool = True,
    cache: bool = True,
) -> list[Finding]:
    """What `leakguard check` reports for these files and folders, with the same options.

    A file that could not be checked is a finding, LG001. A missing path, an unknown rule or bad
    configuration raises `leakguard.UsageError`.
    """
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    selection = parse_selection(select, extend_select, ignore)
    file = None if config is None else os.fspath(config)
    job = Job(
        [os.fspath(path) for path in listed],
        Configuration(selection, file=file, use_data=use_data),
        cache=cache,
        baseline=True if baseline is None else os.fspath(baseline),
    )
    return job.run().findings
