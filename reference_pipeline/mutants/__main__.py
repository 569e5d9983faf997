"""Measure what each mutant reports against what its model then scores on fresh customers."""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

from ..metrics import measure
from ..settings import FULL, QUICK, Settings
from ..splits import separate
from ..synthetic import MONTHS, generate
from . import MUTANTS, Edit, Mutant, import_copy, write_copy

CLEAN = "none"
CASES = {CLEAN: Mutant("The pipeline as it is", []), **MUTANTS}
NEXT_QUARTER = range(MONTHS, MONTHS + 3)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m reference_pipeline.mutants", description=__doc__)
    parser.add_argument("codes", nargs="*", metavar="CODE", help="default: every mutant")
    parser.add_argument("--seeds", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--rows", type=int, default=20_000, help="default: %(default)s")
    parser.add_argument("--full", action="store_true", help="full-size models, not --quick's")
    parser.add_argument("--jobs", type=int, default=-1, help="processes; default: one a core")
    options = parser.parse_args(argv)
    if unknown := [code for code in options.codes if code not in MUTANTS]:
        parser.error(f"no mutant for {unknown[0]!r}; choose from {', '.join(MUTANTS)}")
    if options.seeds < 2 or options.rows < 3_000 or options.jobs == 0:
        parser.error("it takes at least 2 seeds, 3000 rows and 1 job")

    codes = list(dict.fromkeys(options.codes or MUTANTS))
    effort = replace(FULL if options.full else QUICK, draws=2)  # no interval is read
    settings = Settings(effort=effort)
    runs = [(code, seed) for seed in range(options.seeds) for code in [CLEAN, *codes]]
    finished = Parallel(options.jobs, return_as="generator")(
        delayed(try_out)(CASES[code], options.rows, replace(settings, seed=seed))
        for code, seed in runs
    )
    scores = {}
    for (code, seed), outcome in zip(runs, finished, strict=True):
        scores[code, seed] = outcome
        on, metric = CASES[code].reported_on, CASES[code].metric
        figures = f"{metric} {outcome[on, metric]:.3f}, fresh {outcome['fresh', metric]:.3f}"
        print(f"{len(scores)}/{len(runs)}: {code}, seed {seed}: {figures}", file=sys.stderr)
    print(tabulate(pd.DataFrame(scores).T, codes))
    return 0


def try_out(mutant: Mutant, rows: int, settings: Settings) -> dict[tuple[str, str], float]:
    """Run a mutant, and put its model to work on other customers in the following months."""
    deploy = Edit(
        "experiment.py",
        "model=model,",
        f"model=lambda new: model.predict_proba({mutant.serving})[:, 1],",
    )
    with tempfile.TemporaryDirectory() as folder:
        package = write_copy(Path(folder), [*mutant.edits, deploy])
        experiment = import_copy(package, "experiment")
        own_rows = import_copy(package, "synthetic").generate(rows, settings.seed)
        log = experiment.ExperimentLog(Path(folder, "log.jsonl"), "fictional customers", settings)
        result = experiment.run(mutant.spoil(own_rows) if mutant.spoil else own_rows, settings, log)
    X_fresh, y_fresh = separate(generate(rows, settings.seed, NEXT_QUARTER))
    scores = result.model(X_fresh)  # leakguard: ignore[LG003] the copy is imported by its path
    scored = {
        "validation": result.comparison.mean.loc[result.comparison.best],
        "test": result.test_metrics,
        "fresh": measure(y_fresh, scores, result.threshold),
    }
    return {(on, name): value for on, values in scored.items() for name, value in values.items()}


def tabulate(scores: pd.DataFrame, codes: list[str]) -> str:
    """A Markdown table. Setting a gap against the clean run's on the same seed removes luck."""
    lines = [
        "| Rule | Edit | Score | Reported | Fresh | Gap | Gap beyond the clean run's |",
        "| --- | --- | --- | --- | --- | --- | --- |",
    ]
    entries = [(code, MUTANTS[code].reported_on, MUTANTS[code].metric) for code in codes]
    controls = dict.fromkeys((CLEAN, on, metric) for _, on, metric in entries)
    clean = scores.xs(CLEAN)
    for code, on, metric in [*controls, *entries]:
        own = scores.xs(code)
        reported, fresh = pd.Series(own[on, metric]), pd.Series(own["fresh", metric])
        gap = reported - fresh
        excess = gap - (clean[on, metric] - clean["fresh", metric])
        cells = [code, CASES[code].summary, f"{on} {metric}"]
        cells += [f"{reported.mean():.3f}", f"{fresh.mean():.3f}", _spread(gap)]
        cells += ["" if code == CLEAN else _spread(excess)]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _spread(values: pd.Series) -> str:
    return f"{values.mean():+z.3f} ± {values.std():.3f}"


if __name__ == "__main__":
    sys.exit(main())
