"""Runs each program of `programs/*.txt` under an audit. It must get exactly its marked findings.

=== name                        starts a program, which may use the names of prelude.py,
                                and is skipped if a package that it imports is missing
=== name sklearn>=1.6           is skipped on an earlier scikit-learn
# expect: LG101, LG203          marks the line of a finding
# expect in prelude: LG102 fit  is a finding on the prelude's line with `# place: fit`
"""

import os
import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SEEDS = range(int(os.environ.get("LEAKGUARD_TEST_SEEDS", "1")))
PRELUDE_ROWS = {
    found[1]: row
    for row, line in enumerate((HERE / "prelude.py").read_text("utf-8").splitlines(), 1)
    if (found := re.search(r"# place: (\w+)$", line))
}

pytestmark = pytest.mark.filterwarnings("ignore")


def programs():
    for path in sorted((HERE / "programs").glob("*.txt")):
        _, *parts = re.split(r"^=== (.*)\n", path.read_text("utf-8"), flags=re.M)
        for header, source in zip(parts[::2], parts[1::2], strict=True):
            name, _, version = header.partition(" sklearn>=")
            yield pytest.param(source, version or None, id=f"{path.stem}-{name}")


def marks(source):
    for row, line in enumerate(source.splitlines(), 1):
        for code in re.findall(r"LG\d+", line.partition("# expect:")[2]):
            yield "scenario.py", row, code
        for code, place in re.findall(r"(LG\d+) (\w+)", line.partition("# expect in prelude:")[2]):
            yield "prelude.py", PRELUDE_ROWS[place], code


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("source", "sklearn_version"), list(programs()))
def test_program(audited, source, sklearn_version, seed):
    pytest.importorskip("sklearn", minversion=sklearn_version)
    for package in re.findall(r"^import (\w+)", source, flags=re.M):
        pytest.importorskip(package)
    report = audited(source, seed)
    found = [(Path(f.span.filename).name, f.span.row, f.code) for f in report.findings]
    assert sorted(found) == sorted(marks(source)), report
    assert report.fits
