"""Choices that are steered by scores, and what they go on to touch."""

from __future__ import annotations

from leakguard.interpreter.domain.state import Machine, of_kind
from leakguard.interpreter.domain.table import NO_MARKS, Marks
from leakguard.interpreter.domain.values import Value
from leakguard.model.events import Kind, Prediction, Rows, Score, Step, Train, Use
from leakguard.syntax import ir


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
    key = "choice", kind, score.site, rows
    if key not in m.memory:
        m.memory[key] = Use(Step(kind, score.name, score.site, rows), rows, score.site)
    use: Use = m.memory[key]
    m.choices.setdefault(use, {})[score] = None
    return use


def selections(marks: Marks) -> Marks:
    return of_kind(marks, Kind.SELECTION)


def choices(marks: Marks) -> Marks:
    return of_kind(marks, Kind.CHOICE, Kind.CHECKPOINT)


def decided_by(m: Machine, test: Value, node: ir.Expr) -> Marks:
    """What depends on a condition, depends on these."""
    marks = test.all_marks()
    if not marks:
        return marks
    table = test.known_table()
    if table and table.within_row:
        from leakguard.interpreter.events.scoring import tally

        tally(m, table, alone=not isinstance(node, ir.Logical))
        return of_kind(marks, Kind.STATISTIC) | {m for m in marks if isinstance(m, Prediction)}
    found = selections(marks) | choices(marks)
    return found | ranked(m, _challengers(marks)) if _is_contest(node) else found


def _challengers(marks: Marks) -> Marks:
    """A contest is one choice. The earlier scores in it only set the bar."""
    scores = [mark for mark in marks if isinstance(mark, Score)]
    last = max(scores, key=lambda score: score.serial, default=None)
    rows = {prediction.rows for prediction in last.predictions} if last else set()
    return frozenset(
        score
        for score in scores
        if (last and score.site == last.site) or rows.isdisjoint(p.rows for p in score.predictions)
    )


def _is_contest(node: ir.Expr) -> bool:
    """A score that is compared with a literal only passes a gate; nothing is picked by it."""
    if isinstance(node, ir.Logical):
        return _is_contest(node.left) or _is_contest(node.right)
    return isinstance(node, ir.Compare) and not any(
        isinstance(side, ir.Constant) for side in (node.left, node.right)
    )


def keep_checkpoint(m: Machine) -> None:
    """Training that is stopped or saved because of a score depends on that score's rows."""
    for use in choices(m.control):
        for score in list(m.choices.get(use, ())):
            networks = [m.memory[p.train] for p in score.predictions if p.train in m.memory]
            for network in networks:
                kept = ranked(m, frozenset({score}), Kind.CHECKPOINT)
                network.store["checkpoints"] = network.store.get("checkpoints", NO_MARKS) | kept
                score.internal = True
                m.control -= {use}
