"""Choices that are steered by scores, and what they go on to touch."""

from __future__ import annotations

from leakguard.interpreter.domain.estimators import CHECKPOINTS, Estimator
from leakguard.interpreter.domain.journal import Interned, Mapped
from leakguard.interpreter.domain.marks import Marks, choices_in, of_kind, selections_in
from leakguard.interpreter.domain.values import Machine, Value
from leakguard.interpreter.events.scoring import count_by_hand
from leakguard.model.events import (
    Amendment,
    Kind,
    Prediction,
    Purpose,
    Rows,
    Score,
    Site,
    Step,
    Train,
    Use,
)
from leakguard.syntax import ir

NETWORKS = Mapped[Train, Estimator]()  # the model behind each fit that can be continued
_CHOICES = Interned[tuple[Kind, Site, Rows], Use]()
_SCORES_BEHIND = Interned[Use, dict[Score, None]]()


def ranked(m: Machine, marks: Marks, kind: Kind = Kind.CHOICE) -> Marks:
    """The marks of picking among things by the scores in `marks`."""
    found: dict[tuple[Train, Rows], Use] = {}  # several metrics of one model make one choice
    for score in sorted(
        (mark for mark in marks if isinstance(mark, Score)), key=lambda s: s.serial
    ):
        for prediction in score.predictions:
            key = train, rows = prediction.train, prediction.rows
            if key not in found and rows.overlaps(train.rows) is False:
                found[key] = _choice(m, kind, score, rows)
    return frozenset(found.values())


def _choice(m: Machine, kind: Kind, score: Score, rows: Rows) -> Use:
    """All scores that one statement computes on the same rows make the same choice."""
    step = Step(kind, score.name, score.site, rows)
    use = _CHOICES.setdefault(m, (kind, score.site, rows), Use(step, rows, score.site))
    _SCORES_BEHIND.setdefault(m, use, {})[score] = None
    return use


def decided_by(m: Machine, test: Value, node: ir.Expr) -> Marks:
    """What depends on a condition, depends on these."""
    marks = test.all_marks()
    if not marks:
        return marks
    table = test.known_table()
    if table and table.row_scope:
        count_by_hand(m, table, alone=not isinstance(node, ir.Logical))
        return of_kind(marks, Kind.STATISTIC) | {m for m in marks if isinstance(m, Prediction)}
    found = selections_in(marks) | choices_in(marks)
    return found | ranked(m, _latest_scores(marks)) if _compares_scores(node) else found


def _latest_scores(marks: Marks) -> Marks:
    """Comparing with the best score so far is one choice, made at the latest score."""
    scores = [mark for mark in marks if isinstance(mark, Score)]
    last = max(scores, key=lambda score: score.serial, default=None)
    rows = {prediction.rows for prediction in last.predictions} if last else set()
    return frozenset(
        score
        for score in scores
        if (last and score.site == last.site) or rows.isdisjoint(p.rows for p in score.predictions)
    )


def _compares_scores(node: ir.Expr) -> bool:
    """A score that is compared with a literal only passes a gate; nothing is picked by it."""
    if isinstance(node, ir.Unary):
        return _compares_scores(node.value)
    if isinstance(node, ir.Logical):
        return _compares_scores(node.left) or _compares_scores(node.right)
    return isinstance(node, ir.Compare) and not any(
        isinstance(side, ir.Constant) for side in (node.left, node.right)
    )


def keep_checkpoint(m: Machine) -> None:
    """Training that is stopped or saved because of a score depends on that score's rows."""
    for use in of_kind(m.control, Kind.CHOICE, Kind.CHECKPOINT):
        for score in list(_SCORES_BEHIND.get(m, use) or ()):
            for network in filter(None, (NETWORKS.get(m, p.train) for p in score.predictions)):
                kept = ranked(m, frozenset({score}), Kind.CHECKPOINT)
                CHECKPOINTS.put(m, network, CHECKPOINTS.of(network) | kept)
                m.log.amendments.append(Amendment(score, Purpose.MONITORING))
                m.control -= {use}
