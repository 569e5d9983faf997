"""Each marked program gets the findings that it marks, and no other.

To look at one: `pytest tests/analyzer -k NAME --basetemp DIR` leaves it in DIR/programs0/NAME.
"""

from collections import Counter
from pathlib import Path

import pytest

import leakguard
from tests.analyzer.marked import Mark, read_cases, write_project


@pytest.fixture(scope="module")
def outcomes(request, tmp_path_factory):
    """One check over all the selected cases, each a project of its own."""
    folder = tmp_path_factory.mktemp("programs")
    tests = [
        item for item in request.session.items if getattr(item, "function", None) is test_program
    ]
    cases = [item.callspec.params["case"] for item in tests]
    outcomes = {case.name: (write_project(case, folder / case.name), {}) for case in cases}
    for finding in leakguard.check(folder, cache=False):
        statement = finding.statement
        name, *inside = Path(statement.filename).relative_to(folder).parts
        mark = Mark("/".join(inside), statement.cell, statement.row, finding.code)
        outcomes[name][1].setdefault(mark, []).append(finding)
    return outcomes


@pytest.mark.parametrize("case", list(read_cases()), ids=lambda case: f"{case.topic}/{case.name}")
def test_program(case, outcomes):
    expected, found = outcomes[case.name]
    faults = [f"missed {mark.code} at {mark.file}:{mark.row}" for mark in expected.keys() - found]
    for mark, (finding, *repeats) in found.items():
        where = f"{mark.code} at {mark.file}:{mark.row} `{finding.statement.lines[0].strip()}`"
        if mark not in expected or repeats:
            faults.append(f"surplus {where}: {finding.message}")
        elif expected[mark] not in ("", finding.severity):
            faults.append(f"severity {finding.severity} for {where}")
    assert not faults, "\n".join(faults)


def test_case_names_are_unique():
    counts = Counter(case.name for case in read_cases())
    assert [name for name, count in counts.items() if count > 1] == []
