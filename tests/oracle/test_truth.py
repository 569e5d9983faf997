import tempfile
from pathlib import Path

from hypothesis import given, settings

import leakguard
from tests.oracle.programs import programs
from tests.oracle.running import alike, changed, run, table


def true_codes(program, script):
    """Run it again with all held-out rows changed but the first."""
    held_out = program.held_out(resampled=program.step == "sampler" and program.place == "before")
    before = run(script, table())
    after = run(script, changed(table(), held_out[1:]))
    copied = not set(map(bytes, before.trained[0])).isdisjoint(map(bytes, before.judged[0]))
    if copied or not alike(before.trained[0], after.trained[0]):
        return {program.code}
    # With the training rows safe, a held-out row that changes with its neighbours was refitted.
    refitted = program.place == "each" and not (before.judged[0] == after.judged[0]).all(1).any()
    if program.place == "each" and program.step in ("imputer", "fill"):  # only gaps show it
        gaps = table()["a"].isna().to_numpy()[held_out]
        refitted = not alike(before.judged[0][gaps, 0], after.judged[0][gaps, 0])
    return {"LG106"} if refitted else set()


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(programs())
def test_the_analyzer_agrees_with_what_running_the_program_shows(program):
    with tempfile.TemporaryDirectory() as folder:
        script = program.write(Path(folder))
        expected = true_codes(program, script)
        found = {finding.code for finding in leakguard.check(folder, cache=False)}
        assert found == expected, script.read_text()
