"""A step leaks if other labels in the test rows change what it decides."""

import tempfile
from functools import cache
from pathlib import Path

from hypothesis import given, settings

import leakguard
from tests.oracle.running import run
from tests.oracle.three_way import STEPS, ThreeWay, table, three_way_programs


def blamed_steps(program):
    """The steps that have a finding, and any other finding as text."""
    with tempfile.TemporaryDirectory() as folder:
        program.write(Path(folder))
        found = [(it.code, it.statement.lines[0]) for it in leakguard.check(folder, cache=False)]
    return {
        next((step for step, it in STEPS.items() if it[0] == code and it[1] in line), code + line)
        for code, line in found
    }


@cache
def moves(split, step, rows):
    """Whether the step decides otherwise once the test labels are flipped.

    A step also moves with those before it, so all the others go by the validation rows.
    """
    program = ThreeWay(split, dict.fromkeys(STEPS, "valid") | {step: rows}, ("test",))
    with tempfile.TemporaryDirectory() as folder:
        script, frame = program.write(Path(folder)), table()
        before = run(script, frame).variables
        frame.loc[before["y_test"].index, "label"] = 1 - before["y_test"]
        return run(script, frame).variables["decided"][step] != before["decided"][step]


def leaking_steps(program):
    return {step for step, rows in program.steering.items() if moves(program.split, step, rows)}


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(three_way_programs())
def test_the_analyzer_blames_the_steps_that_the_test_labels_move(program):
    assert blamed_steps(program) == leaking_steps(program)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(three_way_programs())
def test_mending_one_finding_leaves_exactly_the_others(program):
    before = blamed_steps(program)
    for step in before:
        assert blamed_steps(program.mended(step)) == before - {step}
