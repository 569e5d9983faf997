"""What a program says about its scores: which rows it calls its test set, and what it reports."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from leakguard.evidence.names import words
from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.rows import NOWHERE, side_named
from leakguard.interpreter.domain.values import Const, Machine, Value
from leakguard.interpreter.events.choices import best_scores_in
from leakguard.model.events import BestScore, Metric, Score

_BEST = frozenset({"best", "highest", "optimal"})
_SPREAD = frozenset({"worst", "mean", "average", "avg", "median", "std", "range", "spread"})
_OF_A_CURVE = frozenset({"max", "maximum", "threshold", "f"})  # F1 is read as "f"
_LOWEST = frozenset({"lowest", "min", "minimum"})
_HIGHER_IS_BETTER = (Metric.ACCURACY, Metric.LABELS, Metric.ROC, Metric.PRECISION_RECALL)
_HELD_OUT = ("test", "validation")


def note_name(m: Machine, name: str, value: Value) -> None:
    """Rows keep the first name that calls them a test or a validation set."""
    samples = value.samples(m) if value.parts() or side_named(name) else None
    table = samples.table(m) if samples else value.row_table()
    if table is None or table.rows is NOWHERE or table.rows in m.log.called:
        return
    sources = table.rows.sources
    whole_file = sources[0].side if len(sources) == 1 and not table.rows.cuts else None
    if (side := side_named(name) or whole_file) in _HELD_OUT:
        m.log.called[table.rows] = side


def report(m: Machine, values: Iterable[Value]) -> None:
    """Log the best scores among values that are put into text, or handed out of the program."""
    if not m.log.scores:
        return
    shown = list(_leaves(values))
    best = [found for value in shown for found in best_scores_in(m, value.all_marks())]
    if not best:
        return
    caption = " ".join(value.text() for value in shown if isinstance(value, Const))
    said = set(words(caption))
    for use, scores, only_sorted in best:
        both_ends = sum(other.choice == use for other in best) > 1
        if said.isdisjoint(_BEST) and (only_sorted or both_ends or _names_a_spread(said, scores)):
            continue
        if scores[-1].name == "roc_curve":
            continue  # the widest gap between its rates is a statistic in its own right
        if scores[-1].name.endswith("_curve") and said.isdisjoint(_BEST | _OF_A_CURVE):
            continue  # so is the point where its two measures meet
        if len(scores) == 1 and not (scores[0].predictions or scores[0].repeated):
            continue  # a model is compared with one baseline
        trains = [[p.train for p in score.predictions] for score in scores]
        if len({tuple(train.name for train in each) for each in trains}) > 1:
            continue  # naming the winner among different models is a comparison
        if use.rows not in m.log.called:
            # The parts of a named set are subgroups, not tries.
            if "test" not in said or any(map(use.rows.within, m.log.called)):
                continue
            m.log.called[use.rows] = "test"
        m.log.best_scores.append(BestScore(use.step, next(iter(trains[-1]), None), m.here))


def _names_a_spread(said: set[str], scores: list[Score]) -> bool:
    higher_is_better = scores[-1].metric in _HIGHER_IS_BETTER
    return bool(said & _SPREAD or (higher_is_better and said & _LOWEST))


def _leaves(values: Iterable[Value], depth: int = 2) -> Iterator[Value]:
    """The single values, with the keys that they stand under. A whole list singles nothing out."""
    for value in values:
        if not isinstance(value, Dict | Seq):
            if not value.row_table():
                yield value
        elif depth and isinstance(value, Dict):
            yield from _leaves([*value.keys(), *value.store.values()], depth - 1)
        elif depth:
            yield from _leaves(value.parts(), depth - 1)
