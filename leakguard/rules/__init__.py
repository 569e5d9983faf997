"""The rules: one module each, loaded only when it is needed."""

from __future__ import annotations

import importlib

from leakguard.model.codes import NAMES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from leakguard.model.events import Log
    from leakguard.model.findings import Finding
    from leakguard.model.requests import Requests
    from leakguard.rules.rule import Rule
    from leakguard.rules.study import Study


def load(code: str) -> Rule:
    module = f"{__name__}.{code.lower()}_{NAMES[code].replace('-', '_')}"
    rule: Rule = importlib.import_module(module).RULE
    return rule


def evaluate(log: Log, codes: Iterable[str]) -> list[Finding]:
    """The findings of the rules `codes` on one program, one for each rule and statement."""
    if log.empty:
        return []
    from leakguard.rules.study import Study

    return findings_in(Study(log), codes)


def findings_in(
    study: Study, codes: Iterable[str], requests: Requests | None = None
) -> list[Finding]:
    return [finding for code in sorted(codes) for finding in load(code).findings(study, requests)]
