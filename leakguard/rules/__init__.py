"""The rules: one module each, loaded only when it is needed."""

from __future__ import annotations

import importlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from leakguard.events import Log
    from leakguard.finding import Finding
    from leakguard.rules.rule import Rule

NAMES = {
    "LG001": "not-checked",
    "LG002": "unused-suppression",
    "LG101": "fit-before-split",
    "LG102": "statistic-before-split",
    "LG103": "selection-before-split",
    "LG104": "target-encoding-before-split",
    "LG105": "target-encoding-in-sample",
    "LG106": "fit-on-test",
    "LG107": "fit-outside-folds",
    "LG201": "random-split-on-time",
    "LG202": "group-overlap",
    "LG203": "resample-before-split",
    "LG204": "train-test-overlap",
    "LG205": "tuned-on-test",
    "LG206": "early-stopping-on-test",
    "LG301": "target-in-features",
    "LG302": "look-ahead-feature",
    "LG303": "in-sample-stacking",
    "LG401": "accuracy-on-imbalanced",
    "LG402": "auc-from-labels",
    "LG403": "resampled-test-set",
    "LG501": "no-precision-recall",
    "LG502": "single-split-comparison",
    "LG503": "default-threshold",
    "LG504": "missingness-erased",
    "LG505": "unsmoothed-target-encoding",
    "LG506": "impurity-importance-selection",
    "LG507": "half-guarded-split",
    "LG508": "outliers-dropped-before-split",
}
DEFAULT = frozenset(code for code in NAMES if not code.startswith("LG5"))


def load(code: str) -> Rule:
    module = f"{__name__}.{code.lower()}_{NAMES[code].replace('-', '_')}"
    rule: Rule = importlib.import_module(module).RULE
    return rule


def evaluate(log: Log, codes: Iterable[str]) -> list[Finding]:
    """The findings of the rules `codes` on one program, one for each rule and statement."""
    if not (log.splits or log.trains or log.scores):
        return []
    from leakguard.rules.study import Study

    study = Study(log)
    return [finding for code in sorted(codes) for finding in load(code).findings(study)]
