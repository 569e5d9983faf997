"""The command hands its remaining programs to forks once the first has taken long."""

import subprocess
import sys

import pytest

PROGRAM = """
import os, sys
from leakguard.frontends.cli import main
from leakguard.project.execution import pool

pool._cores, pool._SECONDS_PER_FORK = lambda: 2, float(sys.argv[1])
os.register_at_fork(after_in_parent=lambda: print("forked", file=sys.stderr))
main(["check", "--no-cache", "--output-format=concise"])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only there are workers forked")
def test_forks_that_take_over_midway_find_the_same(folder):
    folder.write("shared.py", "SEED = 0\n")
    for name in "abcd":
        folder.write(f"{name}.py", f"import shared\n{folder.leak}")
    alone, forked = (
        subprocess.run(
            [sys.executable, "-c", PROGRAM, seconds],
            cwd=folder.root,
            capture_output=True,
            text=True,
        )
        for seconds in ("inf", "1e-9")
    )
    assert (alone.stderr.count("forked"), forked.stderr.count("forked")) == (0, 2)
    assert alone.stdout.count(": LG101") == 4
    assert forked.stdout == alone.stdout
