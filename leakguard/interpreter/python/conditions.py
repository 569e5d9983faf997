"""What a test of an unknown value shows, so that a later test of it is decided the same way."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import NamedTuple

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.journal import Interned
from leakguard.interpreter.domain.merging import Alternatives
from leakguard.interpreter.domain.paths import Fork
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import UNSET, Const, Machine, Value, constant

# An unknown value's serial number, a text with unknown parts, or such a one against a bound.
Subject = int | str | tuple[int | str, str, float]


class Fact(NamedTuple):
    subject: Subject
    among: frozenset[Hashable] | None  # it equals one of these; without them, it is true
    holds: bool = True

    def opposite(self) -> Fact:
        return Fact(self.subject, self.among, not self.holds)


class Outcomes(NamedTuple):
    """What follows if a condition is true, and if it is false."""

    if_true: tuple[Fact, ...] = ()
    if_false: tuple[Fact, ...] = ()

    def subjects(self) -> list[Subject]:
        return list(dict.fromkeys(fact.subject for fact in (*self.if_true, *self.if_false)))


class _Knowledge(NamedTuple):
    """The facts on the way here. They share one slot, since each arm that waits carries it."""

    facts: frozenset[Fact] = frozenset()

    def joined(self, other: _Knowledge) -> _Knowledge:
        return _Knowledge(self.facts & other.facts)

    def refutes(self, claim: Fact) -> bool:
        if claim.opposite() in self.facts:
            return True
        facts = [claim, *(fact for fact in self.facts if fact.subject == claim.subject)]
        listed = next((it.among for it in facts if it.holds and it.among is not None), None)
        return listed is not None and not any(
            all(_fits(value, fact) for fact in facts) for value in listed
        )


def _fits(value: Hashable, fact: Fact) -> bool:
    return (bool(value) if fact.among is None else value in fact.among) is fact.holds


_NOTHING = _Knowledge()
_DERIVED = Interned[Subject, Outcomes]()  # of a value that was computed from other conditions


def _subject(value: Value) -> int | str | None:
    """Data and scores are tested for each row or round, so only a setting is a subject."""
    if isinstance(value, Const):
        return None if value.marks or value.known else value.text()
    if isinstance(value, Unknown):
        return None if value.marks or value.became else value.serial
    if isinstance(value, Alternatives) and all(map(_is_plain, value.options)):
        return value.serial
    return None


def _is_plain(option: Value) -> bool:
    return isinstance(option, Const | Unknown) and not option.marks


def outcomes(m: Machine, test: Value) -> Outcomes:
    if (subject := _subject(test)) is None:
        return Outcomes()
    own, derived = Fact(subject, None), _DERIVED.get(m, subject) or Outcomes()
    return Outcomes((own, *derived.if_true), (own.opposite(), *derived.if_false))


def _derive(m: Machine, result: Value, derived: Outcomes) -> Value:
    if isinstance(result, Unknown | Alternatives):
        _DERIVED.setdefault(m, result.serial, derived)
    return result


def _hand_on_ties(m: Machine, result: Value, operand: Value) -> None:
    """The operand is None in some arm, though a test of it says that it is not."""
    if forks := m.paths.forks_behind.get(operand):
        m.paths.ties(result, forks)


def negation(m: Machine, result: Value, operand: Value) -> Value:
    _hand_on_ties(m, result, operand)
    if_true, if_false = outcomes(m, operand)
    return _derive(m, result, Outcomes(if_false, if_true))


def combination(m: Machine, result: Value, operator: str, left: Value, right: Value) -> Value:
    if result is left or result is right:
        return result
    one, other = outcomes(m, left), outcomes(m, right)
    if operator == "and":
        return _derive(m, result, Outcomes(if_true=one.if_true + other.if_true))
    return _derive(m, result, Outcomes(if_false=one.if_false + other.if_false))


def comparison(m: Machine, result: Value, operator: str, left: Value, right: Value) -> Value:
    if operator in ("in", "not in"):
        listed = right.items if isinstance(right, Seq) and right.exact else ()
    elif operator in ("==", "!=", "is", "is not"):
        left, right = (right, left) if constant(right) is UNSET else (left, right)
        listed = (right,)
        if constant(right) is None:
            _hand_on_ties(m, result, left)
    else:
        return _against_a_bound(m, result, operator, left, constant(right))
    if (subject := _subject(left)) is None:
        return result
    among = frozenset(map(constant, listed))
    if not among or UNSET in among:
        return result
    fact = Fact(subject, among, holds=operator in ("in", "==", "is"))
    return _derive(m, result, Outcomes((fact,), (fact.opposite(),)))


def _against_a_bound(m: Machine, result: Value, operator: str, left: Value, bound: object) -> Value:
    if not isinstance(bound, int | float) or (subject := _subject(left)) is None:
        return result
    relation = ">" if operator in (">", "<=") else ">="
    fact = Fact((subject, relation, bound), None, holds=operator == relation)
    return _derive(m, result, Outcomes((fact,), (fact.opposite(),)))


def truth(m: Machine, test: Value) -> bool | None:
    """By the value itself, or by the conditions that led here."""
    if (known := test.truth()) is not None:
        return known
    paths, shown = m.paths, outcomes(m, test)
    for answer, facts in ((False, shown.if_true), (True, shown.if_false)):
        for fact in facts:
            if (forks := paths.forks_behind.get(fact.subject)) and _known(m).refutes(fact):
                paths.steering |= forks
                return answer
    return None


def note_test(m: Machine, fork: Fork, shown: Outcomes) -> None:
    """An undecided condition is about to fork the run."""
    for subject in shown.subjects():
        m.paths.recall(subject, m.here)
        m.paths.ties(subject, [fork])


def _known(m: Machine) -> _Knowledge:
    """The slot is filled outside the journal, so that an arm that learns nothing leaves it so."""
    known: _Knowledge = m.paths.facts.setdefault(None, _NOTHING)
    return known


def assume(m: Machine, facts: tuple[Fact, ...]) -> None:
    if facts:
        m.put(m.paths.facts, None, _Knowledge(_known(m).facts.union(facts)))


def forget(m: Machine, value: Value) -> None:
    """What the value stands for has been changed."""
    if (subject := _subject(value)) in m.paths.forks_behind:
        others = frozenset(fact for fact in _known(m).facts if fact.subject != subject)
        m.put(m.paths.facts, None, _Knowledge(others))


def is_steady(m: Machine, shown: Outcomes) -> bool:
    """Whether a condition comes out the same in all rounds of the loops that are run only once."""
    settings = [it for it in shown.subjects() if not _DERIVED.get(m, it)]
    return bool(settings) and all(_made_at(it) < m.loop_starts[0] for it in settings)


def _made_at(subject: Subject) -> int:
    if isinstance(subject, tuple):
        return _made_at(subject[0])
    if isinstance(subject, int):
        return subject
    return max(map(int, re.findall("\0([0-9]+)\0", subject)), default=0)
