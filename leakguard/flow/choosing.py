"""Choices that are steered by scores, and what they go on to touch."""

from __future__ import annotations

from leakguard.events import Kind, Prediction, Score, Step, Use
from leakguard.flow.machine import Machine, of_kind
from leakguard.flow.table import NO_MARKS, Marks
from leakguard.flow.values import Value
from leakguard.source import ir


def ranked(m: Machine, marks: Marks, kind: Kind = Kind.CHOICE) -> Marks:
    """The marks of picking among things by the scores in `marks`."""
    found = NO_MARKS
    for score in marks:
        if isinstance(score, Score):
            if (score, kind) not in m.choices:
                held_out = dict.fromkeys(
                    p.rows for p in score.predictions if p.rows.overlaps(p.train.rows) is False
                )
                steps = [Step(kind, score.name, score.site, rows) for rows in held_out]
                m.choices[score, kind] = frozenset(Use(s, s.rows, s.site) for s in steps)
            found |= m.choices[score, kind]
    return found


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
        return of_kind(marks, Kind.STATISTIC) | {m for m in marks if isinstance(m, Prediction)}
    found = selections(marks) | choices(marks)
    return found | ranked(m, marks) if _is_contest(node) else found


def _is_contest(node: ir.Expr) -> bool:
    """A score that is compared with a literal only passes a gate; nothing is picked by it."""
    if isinstance(node, ir.Logical):
        return _is_contest(node.left) or _is_contest(node.right)
    return isinstance(node, ir.Compare) and not any(
        isinstance(side, ir.Constant) for side in (node.left, node.right)
    )


def keep_checkpoint(m: Machine) -> None:
    """Training that is stopped or saved because of a score depends on that score's rows."""
    steering = choices(m.control)
    for (score, kind), marks in list(m.choices.items()):
        if kind is Kind.CHOICE and marks & steering:
            for prediction in score.predictions:
                if network := m.memory.get(prediction.train):
                    kept = ranked(m, frozenset({score}), Kind.CHECKPOINT)
                    network.store["checkpoints"] = network.store.get("checkpoints", NO_MARKS) | kept
                    score.internal = True
                    m.choices[score, Kind.CHOICE] = NO_MARKS
                    m.control -= marks
