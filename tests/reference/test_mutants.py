import pytest

from leakguard.model.codes import DEFAULT
from reference_pipeline.mutants import MUTANTS, Edit, write_copy
from reference_pipeline.mutants.__main__ import main


def test_every_default_rule_about_leaks_has_a_mutant():
    about_networks = {"LG405", "LG406"}
    assert set(MUTANTS) == DEFAULT - {"LG001", "LG002"} - about_networks


def test_an_edit_that_no_longer_fits_is_an_error(tmp_path):
    with pytest.raises(ValueError, match="0 times"):
        write_copy(tmp_path, [Edit("experiment.py", "no such line", "")])


def test_the_measurement_sets_a_leak_against_the_clean_pipeline(capsys):
    assert main(["LG204", "--seeds", "2", "--rows", "3000", "--jobs", "1"]) == 0
    _, _, clean, leaky = [line.split(" | ") for line in capsys.readouterr().out.splitlines()]
    assert (clean[0], leaky[0]) == ("| none", "| LG204")
    assert float(leaky[3]) > float(clean[3]) + 0.03
    assert float(leaky[3]) > float(leaky[4]) + 0.03
