import runpy
from pathlib import Path

import numpy as np
import pytest

import leakguard


@pytest.fixture(scope="session")
def prelude():
    return runpy.run_path(str(Path(__file__).with_name("prelude.py")))


@pytest.fixture
def audited(prelude, tmp_path):
    """Runs source text, with the prelude's names, under an audit and gives the report."""

    def run(source, seed=0, **options):
        path = tmp_path / "scenario.py"
        path.write_text(source, encoding="utf-8")
        np.random.seed(seed)
        prelude["rng"].bit_generator.state = np.random.PCG64(seed).state
        with leakguard.audit(**options) as report:
            runpy.run_path(str(path), prelude, "__main__")
        return report

    return run
