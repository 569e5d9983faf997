from pathlib import Path

import pytest

import leakguard
import reference_pipeline
from reference_pipeline.mutants import MUTANTS, write_copy

PIPELINE = Path(reference_pipeline.__file__).parent

# A random split ignores both time and customers, and those are two findings.
COMPANIONS = {"LG201": {"LG202"}, "LG202": {"LG201"}}


def test_the_pipeline_gets_no_finding_from_any_rule():
    assert leakguard.check(PIPELINE, select=["ALL"], cache=False) == []


def test_the_pipeline_suppresses_nothing(tmp_path):
    for path in write_copy(tmp_path).glob("*.py"):
        source = path.read_text(encoding="utf-8")
        assert "leakguard: " not in source
        assert "noqa" not in source
    # The copy is out of reach of the repository's configuration too.
    assert leakguard.check(tmp_path, select=["ALL"], cache=False) == []


@pytest.mark.parametrize("code", [code for code in MUTANTS if not MUTANTS[code].spoil])
def test_a_mutant_gets_its_code_and_no_other(code, tmp_path):
    write_copy(tmp_path, MUTANTS[code].edits)
    found = {finding.code for finding in leakguard.check(tmp_path, cache=False)}
    assert found == {code} | COMPANIONS.get(code, set())


def test_a_column_that_is_declared_after_the_outcome_is_followed_to_the_models(tmp_path):
    write_copy(tmp_path)
    with (tmp_path / "leakguard.toml").open("a") as file:
        file.write('after-outcome = ["satisfaction"]')
    assert {finding.code for finding in leakguard.check(tmp_path, cache=False)} == {"LG304"}
