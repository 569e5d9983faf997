"""Choices that are steered by scores, and what they go on to touch."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from leakguard.evidence.names import is_table_of_counts
from leakguard.interpreter.domain.estimators import CHECKPOINTS, SAVED_CHECKPOINTS, Estimator
from leakguard.interpreter.domain.journal import Interned, Mapped
from leakguard.interpreter.domain.marks import NO_MARKS, Marks, choices_in, of_kind, selections_in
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
_SORTED = Interned[Use, bool]()


class Contest(NamedTuple):
    choice: Use
    scores: list[Score]  # of all the candidates
    only_sorted: bool


def ranked(m: Machine, marks: Marks, kind: Kind = Kind.CHOICE, *, several: bool = False) -> Marks:
    """The marks of picking among things by the scores in `marks`.

    One candidate's score picks nothing. A caller that has tried `several` itself says so.
    """
    scores = [score for score in scores_in(marks) if not is_table_of_counts(score.name)]
    if not (several or _of_several(scores)):
        return NO_MARKS
    found: dict[tuple[Train | None, Rows], Use] = {}  # several metrics of a model make one choice
    for score in scores:
        for train, rows in _held_out_in(m, score):
            if (train, rows) not in found:
                found[train, rows] = _choice(m, kind, score, rows)
    return frozenset(found.values())


def picked(m: Machine, marks: Marks, *, several: bool = False) -> Marks:
    """The marks of the winner's place or name, which is no score itself."""
    return marks.difference(scores_in(marks)) | ranked(m, marks, several=several)


def ordered(m: Machine, marks: Marks, *, several: bool = False) -> Marks:
    """The marks of sorting by score, after which any place may be read, not only the first."""
    found = ranked(m, marks, several=several)
    for use in of_kind(found, Kind.CHOICE):
        _SORTED.setdefault(m, use, True)
    return found


def scores_in(marks: Marks) -> list[Score]:
    return sorted((mark for mark in marks if isinstance(mark, Score)), key=lambda s: s.serial)


def _of_several(scores: list[Score]) -> bool:
    """Whether these are the scores of several candidates, rather than measures of a single one."""
    return (
        any(score.repeated or score.internal or _is_curve(score) for score in scores)
        or len({score.site for score in scores}) < len(scores)
        or len({tuple(p.train for p in score.predictions) for score in scores}) > 1
        or sum(score.thresholded for score in scores) > 1
    )


def _is_curve(score: Score) -> bool:
    """A curve scores every threshold."""
    return score.name.endswith("_curve")


def _held_out_in(m: Machine, score: Score) -> Iterator[tuple[Train | None, Rows]]:
    """The models in a score and their held-out rows, even if a model was wrongly fitted on them."""

    def set_aside(rows: Rows) -> bool:
        return rows in m.log.called or any(rows.within(split.test) for split in m.log.splits)

    for prediction in score.predictions:
        train, rows = prediction.train, prediction.rows
        if rows.overlaps(train.rows) is False or set_aside(rows):
            yield train, rows
    if not score.predictions and score.rows and set_aside(score.rows):
        yield None, score.rows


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
    scores = scores_in(marks)
    if not (scores and _of_several(scores) and _compares_candidates(node, scores)):
        return found
    return found | ranked(m, _latest_scores(scores), several=True)


def _latest_scores(scores: list[Score]) -> Marks:
    """Comparing with the best score so far is one choice, made at the latest score."""
    last = scores[-1]
    rows = {prediction.rows for prediction in last.predictions}
    return frozenset(
        score
        for score in scores
        if score.site == last.site or rows.isdisjoint(p.rows for p in score.predictions)
    )


def _compares_candidates(node: ir.Expr, scores: list[Score]) -> bool:
    """A score that is compared with a literal only passes a gate. A gain over another picks."""
    if isinstance(node, ir.Unary):
        return _compares_candidates(node.value, scores)
    if isinstance(node, ir.Logical):
        return any(_compares_candidates(side, scores) for side in (node.left, node.right))
    if not isinstance(node, ir.Compare):
        return False
    sides = [side for side in (node.left, node.right) if not isinstance(side, ir.Constant)]
    if len(sides) != 1:
        return bool(sides)
    # A gap between the training and the test score is no gain.
    if len({prediction.rows for score in scores for prediction in score.predictions}) > 1:
        return False
    rivals = {score.site: tuple(p.train for p in score.predictions) for score in scores}
    return _is_difference(sides[0]) or len(set(rivals.values())) > 1 or any(map(_is_curve, scores))


def _is_difference(node: ir.Expr) -> bool:
    return (
        isinstance(node, ir.Binary)
        and node.operator == "-"
        and not any(isinstance(side, ir.Constant) for side in (node.left, node.right))
    )


def best_scores_in(m: Machine, marks: Marks) -> list[Contest]:
    """The choices whose own scores are in `marks`: one for each set of rows, at its last score."""
    found: dict[Rows, Contest] = {}
    steps = {use.step for use in of_kind(marks, Kind.CHOICE, Kind.CHECKPOINT)}
    for step in sorted(steps, key=lambda step: step.serial):
        use = Use(step, step.rows, step.site)
        scores = list(_SCORES_BEHIND.get(m, use) or ())
        if not marks.isdisjoint(scores):
            earlier = found[use.rows].scores if use.rows in found else []
            found[use.rows] = Contest(use, earlier + scores, bool(_SORTED.get(m, use)))
    return list(found.values())


def keep_checkpoint(m: Machine, *, stops: bool = False) -> None:
    """Weights that are saved, or training that `stops`, because of a score depend on its rows."""
    slot = CHECKPOINTS if stops else SAVED_CHECKPOINTS
    for use in of_kind(m.control, Kind.CHOICE, Kind.CHECKPOINT):
        for score in list(_SCORES_BEHIND.get(m, use) or ()):
            for network in filter(None, (NETWORKS.get(m, p.train) for p in score.predictions)):
                kept = ranked(m, frozenset({score}), Kind.CHECKPOINT, several=True)
                slot.put(m, network, slot.of(network) | kept)
                m.log.amendments.append(Amendment(score, Purpose.MONITORING))
                m.control = m.control - {use} | kept
