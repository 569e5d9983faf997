"""`pytest --leakguard-check=src`: the static check, as one test for each file."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from leakguard.config.settings import UsageError
from leakguard.frontends.api import Session
from leakguard.model.findings import Finding
from leakguard.report import coverage, render


class CheckPlugin:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._summary: list[str] = []
        self._paths = [os.path.abspath(path) for path in paths]
        for path in self._paths:
            if not os.path.exists(path):
                raise pytest.UsageError(f"leakguard: {path} does not exist")

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        """Runs first, so that `-k` and `--lf` apply to these tests too."""
        checks = _Checks.from_parent(session, name="leakguard", nodeid="leakguard")
        checks.paths = self._paths
        try:
            added = list(checks.collect())
        except UsageError as error:
            raise pytest.UsageError(f"leakguard: {error}") from None
        items += added
        self._summary = checks.summary
        if reporter := session.config.pluginmanager.get_plugin("terminalreporter"):
            reporter.pytest_collectreport(
                pytest.CollectReport("leakguard", "passed", None, [*added])
            )
        return (yield)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for line in self._summary:
            terminalreporter.write_line(line)


class _Checks(pytest.Collector):
    paths: list[str]
    summary: list[str]

    def collect(self) -> Iterator[pytest.Item]:
        with Session() as session:
            checked = session.check(self.paths)
        if not checked.files:
            raise UsageError(f"there is no Python file or notebook in {', '.join(self.paths)}")
        followed = sum(trail.followed for trail in checked.evaluations)
        scope = coverage.scope(followed, len(checked.evaluations), len(checked.files))
        self.summary = [f"leakguard: {scope}."]
        self.summary += coverage.lost_track(checked.gaps, "utf-8") if checked.gaps else []
        by_file: dict[str, list[Finding]] = {path: [] for path in checked.files}
        for finding in checked.findings:
            by_file.setdefault(finding.span.filename, []).append(finding)
        for path, findings in sorted(by_file.items()):
            name = Path(os.path.relpath(path, self.config.rootpath)).as_posix()
            item = _Check.from_parent(self, name=name, callobj=_test_of(findings))
            item.path = Path(path)
            item.fixturenames.clear()  # a static check needs none of the `autouse` fixtures
            yield item


def _test_of(findings: list[Finding]) -> Callable[[], None]:
    def leakguard_check() -> None:
        """The file has no data leakage."""
        if findings:
            pytest.fail(render(findings).rstrip(), pytrace=False)

    return leakguard_check


class _Check(pytest.Function):
    """Plugins and hooks often take every item for a function, and read `funcargs` or `obj`."""

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, f"leakguard check {self.name}"
