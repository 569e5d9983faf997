"""Measure the fault of each mutant of the reference pipeline, on the rows of its cost table.

python benchmarks/effects_reference.py [RULE ...] [--seeds N] [--rows N]
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import leakguard
from leakguard.model.findings import Finding
from reference_pipeline import settings
from reference_pipeline.mutants import MUTANTS, import_copy, write_copy
from reference_pipeline.synthetic import generate


def findings_of(code: str, rows: int, seed: int) -> list[Finding]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        mutant, table = MUTANTS[code], generate(rows, seed)
        experiment = import_copy(write_copy(folder, mutant.edits), "experiment")
        chosen = settings.Settings(seed=seed, effort=settings.QUICK)
        with leakguard.audit(select=[code], measure=True) as report:
            log = experiment.ExperimentLog(folder / "log.jsonl", "mutant", chosen)
            experiment.run(mutant.spoil(table) if mutant.spoil else table, chosen, log)
        return report.findings


def describe(code: str, finding: Finding) -> str:
    if not (effect := finding.effect):
        return f"not measured: {finding.unmeasured}"
    changes = [effect.change, *effect.other_metrics]
    change = next((it for it in changes if it.metric == MUTANTS[code].metric), effect.change)
    interval = " ({:+.3f} to {:+.3f})".format(*change.interval) if change.interval else ""
    return (
        f"{effect.model}, {change.metric}: {change.reported:.3f} reported, "
        f"{change.honest:.3f} honest, {change.difference:+.3f}{interval}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules", nargs="*", default=sorted(MUTANTS))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--rows", type=int, default=10_000)
    args = parser.parse_args()
    for code in args.rules:
        for seed in range(args.seeds):
            lines = [describe(code, it) for it in findings_of(code, args.rows, seed)]
            for line in lines or ["not found at run time"]:
                print(f"{code} seed {seed}: {line}", flush=True)


if __name__ == "__main__":
    main()
