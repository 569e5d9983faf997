"""Small programs, each with exactly the findings that its heading names."""

import os
import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SEEDS = range(int(os.environ.get("LEAKGUARD_TEST_SEEDS", "1")))

pytestmark = pytest.mark.filterwarnings("ignore")


def sections(name):
    parts = (HERE / name).read_text(encoding="utf-8").split("## ")[1:]
    return [pytest.param(*part.split("\n", 1), id=part.partition("\n")[0]) for part in parts]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("heading", "source"), sections("leaky.txt") + sections("clean.txt"))
def test_scenario(audited, heading, source, seed):
    report = audited(source, seed)
    assert {f.code for f in report.findings} == set(re.findall(r"LG\d+", heading)), report
    assert report.fits
