"""`pytest --leakguard`: each test is judged together with the fixtures that it uses."""

from __future__ import annotations

import warnings
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import pytest

from leakguard.config.lookup import Configuration
from leakguard.config.selection import parse_selectors
from leakguard.config.settings import UsageError
from leakguard.model.findings import Finding
from leakguard.report import render
from leakguard.runtime.auditing import Audit, outcome_of
from leakguard.runtime.errors import LeakageWarning
from leakguard.runtime.journal import Journal
from leakguard.runtime.report import Outcome, Report, scope

_USUAL_IN_SMOKE_TESTS = ("LG204", "LG401")  # where provisional: a training score or accuracy alone
_FIXTURE_JOURNALS = pytest.StashKey[dict[str, Journal]]()
_COUNTS = pytest.StashKey[list[int]]()


class AuditPlugin:
    def __init__(self, config: pytest.Config, *, strict: bool) -> None:
        self._strict = strict
        try:
            self._audit = Audit(Configuration(), str(config.rootpath))
        except UsageError as error:
            raise pytest.UsageError(f"leakguard: {error}") from None
        self._item: pytest.Item | None = None
        self._totals = [0, 0, 0]  # fits, scorings, tests that leak
        watching = ExitStack()
        watching.enter_context(self._audit.watching())
        config.add_cleanup(watching.close)

    def report(self) -> Report:
        assert self._item
        return Report(partial(self._outcome, self._item, self._audit.journal))

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        """A test module may prepare its data as it is imported."""
        if not isinstance(collector, pytest.Module):
            return (yield)
        with self._writing_for(collector, "", []):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        self._item, journal = item, Journal()
        self._audit.switch(journal, [])
        try:
            return (yield)
        finally:
            self._item = None
            self._audit.switch(Journal(), [])
            journal.release()

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
    ) -> Generator[None, Any, Any]:
        inherited = _inherited(self._item) if self._item else []
        if fixturedef.scope == "function":
            self._audit.switch(self._audit.journal, inherited)
            return (yield)
        node, name = request.node, fixturedef.argname
        request.addfinalizer(lambda: node.stash[_FIXTURE_JOURNALS].pop(name, None))
        with self._writing_for(node, name, inherited):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, Any]:
        allowed = _allowed(item)
        journal = self._audit.journal
        self._audit.switch(journal, _inherited(item))
        result = yield
        findings = self._outcome(item, journal).findings
        gaps = [finding for finding in findings if finding.code == "LG001"]
        leaks = [f for f in findings if f not in gaps and self._counts(f, allowed)]
        item.stash[_COUNTS] = [journal.fits, journal.scorings, bool(leaks)]
        if gaps:
            warnings.warn(render(gaps).rstrip(), LeakageWarning, stacklevel=1)
        if leaks:
            pytest.fail(render(leaks).rstrip(), pytrace=False)
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        report = yield
        if call.when == "call" and _COUNTS in item.stash:
            report.leakguard = item.stash[_COUNTS]  # plain data, which xdist sends on
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for position, count in enumerate(getattr(report, "leakguard", ())):
            self._totals[position] += count

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        fits, scorings, leaking = self._totals
        verdict = {0: "no test leaks", 1: "1 test leaks"}.get(leaking, f"{leaking:,} tests leak")
        checked = scope(Outcome(fits=fits, scorings=scorings))
        terminalreporter.write_line(f"leakguard checked {checked}: {verdict}.")

    def _counts(self, finding: Finding, allowed: tuple[str, ...]) -> bool:
        usual = finding.provisional and finding.code in _USUAL_IN_SMOKE_TESTS
        return (self._strict or not usual) and not finding.code.startswith(allowed)

    def _outcome(self, item: pytest.Item, journal: Journal) -> Outcome:
        configuration = self._audit.configuration
        codes = configuration.settings_for(str(item.path.parent)).codes
        return outcome_of([*_inherited(item), journal], codes, configuration)

    @contextmanager
    def _writing_for(self, node: Any, name: str, inherited: list[Journal]) -> Iterator[None]:
        before = self._audit.journal, self._audit.inherited
        journal = node.stash.setdefault(_FIXTURE_JOURNALS, {})[name] = Journal()
        self._audit.switch(journal, inherited)
        try:
            yield
        finally:
            self._audit.switch(*before)
            if self._item:  # the test that caused the fixture's work counts it
                before[0].fits += journal.fits
                before[0].scorings += journal.scorings
                journal.fits = journal.scorings = 0


def _inherited(item: pytest.Item) -> list[Journal]:
    """The journals of the test's module, and of the wider fixtures that it asks for."""
    request = getattr(item, "_request", None)  # it also knows of `getfixturevalue`
    names = {"", *getattr(request or item, "fixturenames", ())}
    return [
        journal
        for node in item.listchain()
        for name, journal in node.stash.get(_FIXTURE_JOURNALS, {}).items()
        if name in names
    ]


def _allowed(item: pytest.Item) -> tuple[str, ...]:
    markers = list(item.iter_markers("leakguard_allow"))
    try:
        if any(not marker.args for marker in markers):
            raise UsageError("name the rules that it allows")
        prefixes = parse_selectors([str(word) for marker in markers for word in marker.args])
    except UsageError as error:
        raise pytest.fail.Exception(f"leakguard_allow: {error}", pytrace=False) from None
    return tuple(prefix.removeprefix("ALL") for prefix in prefixes)
