"""Run scikit-learn's own tests with and without an audit, and compare each test's outcome.

`python benchmarks/runtime_sklearn.py [MODULE ...]` also lists the calls that the checker failed on.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

MODULES = [
    "sklearn.tests.test_pipeline",
    "sklearn.model_selection.tests",
    "sklearn.ensemble.tests.test_stacking",
]
results = {"outcomes": {}, "faults": [], "fits": 0}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    if not os.environ["AUDITED"]:
        return (yield)
    import leakguard

    with leakguard.audit() as report:
        result = yield
    results["fits"] += report.fits
    results["faults"] += [f"{item.name}: {f.message}" for f in report.findings if f.code == "LG001"]
    return result


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        results["outcomes"][report.nodeid] = report.outcome
        if report.failed:
            print(report.longreprtext[-600:], file=sys.stderr)


def pytest_sessionfinish():
    Path("results.json").write_text(json.dumps(results))


def run(modules, audited):
    here = Path(__file__).resolve()
    settings = {"AUDITED": audited, "PYTHONPATH": str(here.parent)}
    command = [sys.executable, "-m", "pytest", "-p", here.stem, "--pyargs", *modules]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(command, cwd=folder, env=os.environ | settings, stdout=subprocess.PIPE)
        return json.loads(Path(folder, "results.json").read_text())


def main():
    plain, watched = (run(sys.argv[1:] or MODULES, audited) for audited in ("", "1"))
    differing = dict(watched["outcomes"].items() ^ plain["outcomes"].items())
    print(*differing, *watched["faults"], sep="\n")
    passed = [list(side["outcomes"].values()).count("passed") for side in (plain, watched)]
    print(
        f"{passed[0]:,} tests pass plainly and {passed[1]:,} under audit; {len(differing)} differ."
    )
    print(f"{watched['fits']:,} fits were checked, with {len(watched['faults'])} faults.")
    return bool(differing or not passed[0])


if __name__ == "__main__":
    sys.exit(main())
