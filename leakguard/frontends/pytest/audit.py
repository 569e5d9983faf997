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
from leakguard.frontends.audit import Report
from leakguard.frontends.pytest.smoke_tests import is_usual
from leakguard.frontends.pytest.summary import CheckedTest, SessionSummary
from leakguard.model.display.effects import totals
from leakguard.model.display.text import line_of
from leakguard.model.effects import DEFAULT_BUDGET, MeasureOptions, checked_budget
from leakguard.report import render
from leakguard.runtime.auditing import Audit, AuditResult, result_of
from leakguard.runtime.errors import LeakageWarning
from leakguard.runtime.events.recording import Recording

_FIXTURE_RECORDINGS = pytest.StashKey[dict[str, Recording]]()
_CHECKED = pytest.StashKey[CheckedTest]()


class AuditPlugin:
    def __init__(
        self, config: pytest.Config, *, strict: bool, measure: bool, budget: str | None
    ) -> None:
        self._strict = strict
        try:
            options = MeasureOptions(checked_budget(DEFAULT_BUDGET if budget is None else budget))
            self._audit = Audit(Configuration(), str(config.rootpath), options if measure else None)
        except (UsageError, ValueError) as error:
            raise pytest.UsageError(f"leakguard: {error}") from None
        self._item: pytest.Item | None = None
        self._summary = SessionSummary()
        watching = ExitStack()
        watching.enter_context(self._audit.watching())
        config.add_cleanup(watching.close)

    def report(self) -> Report:
        assert self._item
        return Report(partial(self._outcome, self._item, self._audit.recording))

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        """A test module may prepare its data as it is imported."""
        if not isinstance(collector, pytest.Module):
            return (yield)
        with self._writing_for(collector, "", []):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        self._item, recording = item, Recording()
        self._audit.switch(recording, [])
        try:
            return (yield)
        finally:
            self._item = None
            self._audit.switch(Recording(), [])
            recording.release()

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
    ) -> Generator[None, Any, Any]:
        inherited = _inherited(self._item) if self._item else []
        if fixturedef.scope == "function":
            self._audit.switch(self._audit.recording, inherited)
            return (yield)
        node, name = request.node, fixturedef.argname
        request.addfinalizer(lambda: node.stash[_FIXTURE_RECORDINGS].pop(name, None))
        with self._writing_for(node, name, inherited):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, Any]:
        allowed = _allowed(item)
        recording = self._audit.recording
        self._audit.switch(recording, _inherited(item))
        result = yield
        outcome = self._outcome(item, recording)
        findings = [it for it in outcome.findings if not it.code.startswith(allowed)]
        faults = [it for it in findings if it.code == "LG001"]
        usual = [] if self._strict else [it for it in findings if is_usual(it)]
        leaks = [it for it in findings if it not in faults and it not in usual]
        gaps = () if "LG003".startswith(allowed) else outcome.traced.gaps
        item.stash[_CHECKED] = CheckedTest(
            fits=recording.fits,
            scorings=recording.scorings,
            leaks=any(it.code != "LG003" for it in leaks),
            unchecked=[
                *(f"{it.message} (LG001)" for it in faults),
                *(f"lost track at {line_of(it.span, 'utf-8')} ({it.reason})" for it in gaps),
                *outcome.notes,
            ],
            tolerated=[it.code for it in usual],
        )
        if self._strict:
            leaks += faults
        elif faults:
            warnings.warn(render(faults).rstrip(), LeakageWarning, stacklevel=1)
        if leaks:
            leaks = self._audit.measured(leaks, [*_inherited(item), recording])
            pytest.fail((render(leaks) + "\n".join(totals(leaks))).rstrip(), pytrace=False)
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        report = yield
        if call.when == "call" and _CHECKED in item.stash:
            report.leakguard = item.stash[_CHECKED]
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if checked := getattr(report, "leakguard", None):
            self._summary.add(report.nodeid, checked)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for line in self._summary.lines(verbose=terminalreporter.verbosity > 0):
            terminalreporter.write_line(line, yellow=not self._summary.clean)

    def _outcome(self, item: pytest.Item, recording: Recording) -> AuditResult:
        configuration = self._audit.configuration
        codes = configuration.settings_for(str(item.path.parent)).codes
        return result_of([*_inherited(item), recording], codes, configuration)

    @contextmanager
    def _writing_for(self, node: Any, name: str, inherited: list[Recording]) -> Iterator[None]:
        before = self._audit.recording, self._audit.inherited
        recording = node.stash.setdefault(_FIXTURE_RECORDINGS, {})[name] = Recording()
        self._audit.switch(recording, inherited)
        try:
            yield
        finally:
            self._audit.switch(*before)
            if self._item:  # the test that caused the fixture's work counts it
                before[0].fits += recording.fits
                before[0].scorings += recording.scorings
                recording.fits = recording.scorings = 0


def _inherited(item: pytest.Item) -> list[Recording]:
    """The recordings of the test's module, and of the wider fixtures that it asks for."""
    request = getattr(item, "_request", None)  # it also knows of `getfixturevalue`
    names = {"", *getattr(request or item, "fixturenames", ())}
    return [
        recording
        for node in item.listchain()
        for name, recording in node.stash.get(_FIXTURE_RECORDINGS, {}).items()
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
