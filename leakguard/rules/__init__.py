"""The rules: one module each, loaded only when it is needed."""

from __future__ import annotations

import importlib

from leakguard.model.codes import NAMES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from leakguard.model.events import Log
    from leakguard.model.findings import Finding
    from leakguard.rules.rule import Rule


def load(code: str) -> Rule:
    module = f"{__name__}.{code.lower()}_{NAMES[code].replace('-', '_')}"
    rule: Rule = importlib.import_module(module).RULE
    return rule


def evaluate(log: Log, codes: Iterable[str]) -> list[Finding]:
    """The findings of the rules `codes` on one program, one for each rule and statement."""
    if not (log.splits or log.trains or log.scores or log.gaps):
        return []
    from leakguard.rules.study import Study

    study = Study(log)
    return [finding for code in sorted(codes) for finding in load(code).findings(study)]
