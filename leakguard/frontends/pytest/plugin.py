"""The pytest plugin. Every pytest run loads it, so unless asked for it only adds options."""

from __future__ import annotations

import pytest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from leakguard.frontends.audit import Report


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("leakguard", "data leakage")
    group.addoption(
        "--leakguard", action="store_true", help="audit every test, and fail the ones that leak"
    )
    group.addoption(
        "--leakguard-strict",
        action="store_true",
        help="as --leakguard, and also fail on what smoke tests often have, and on LG001",
    )
    group.addoption(
        "--leakguard-measure",
        action="store_true",
        help="as --leakguard, and measure what each finding does to the score",
    )
    group.addoption(
        "--leakguard-measure-budget",
        metavar="SECONDS",
        help="as --leakguard-measure, and spend at most this long on one test",
    )
    group.addoption(
        "--leakguard-check",
        action="append",
        metavar="PATH",
        help="add the static check of this file or folder as tests; may be repeated",
    )
    parser.addini("leakguard", "audit every test", type="bool", default=False)
    parser.addini("leakguard_strict", "as --leakguard-strict", type="bool", default=False)
    parser.addini("leakguard_check", "files and folders to check statically", type="paths")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "leakguard_allow(*rules): let this test have findings of these rules"
    )
    strict = config.getoption("leakguard_strict") or config.getini("leakguard_strict")
    budget = config.getoption("leakguard_measure_budget")
    measure = config.getoption("leakguard_measure") or budget is not None
    if strict or measure or config.getoption("leakguard") or config.getini("leakguard"):
        from leakguard.frontends.pytest.audit import AuditPlugin

        plugin = AuditPlugin(config, strict=strict, measure=measure, budget=budget)
        config.pluginmanager.register(plugin, "leakguard-audit")
    given = [config.invocation_params.dir / p for p in config.getoption("leakguard_check") or ()]
    if paths := given or config.getini("leakguard_check"):
        from leakguard.frontends.pytest.check import CheckPlugin

        config.pluginmanager.register(CheckPlugin(paths), "leakguard-check")


@pytest.fixture
def leakguard_report(request: pytest.FixtureRequest) -> Iterator[Report]:
    """What the runtime checker has found in this test so far."""
    if plugin := request.config.pluginmanager.get_plugin("leakguard-audit"):
        yield plugin.report()
    else:
        from leakguard.frontends.audit import audit

        with audit() as report:
            yield report
