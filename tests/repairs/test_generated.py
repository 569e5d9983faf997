import tempfile
from pathlib import Path

from hypothesis import given, settings

import leakguard
from tests.oracle.programs import programs
from tests.oracle.running import leaks, run, table
from tests.repairs.programs import codes, fix


def assert_repaired(program, script):
    text = script.read_text()
    assert codes(script.parent) == [], text
    assert not leaks(script, program.held_out(resampled=False)), text
    with leakguard.audit() as audit:
        run(script, table())
    assert audit.findings == [], text
    assert (fix(script.parent), script.read_text()) == (0, text)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(programs(places=["before", "each"], wrappings=["none"]) | programs())
def test_what_is_offered_is_made_and_mends_the_program(program):
    with tempfile.TemporaryDirectory() as folder:
        script = program.write(Path(folder))
        text = script.read_text()
        offered = any(finding.fix for finding in leakguard.check(folder, cache=False))
        fix(folder)
        assert (script.read_text() != text) == offered, text
        if offered:
            assert_repaired(program, script)
