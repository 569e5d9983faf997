"""What watching costs: `python benchmarks/runtime.py [folds] [reference] [fits] [plugin]`.

Each measurement is a fresh single-threaded process. Watched and unwatched runs alternate, and the
least of each is reported, since other load on a machine only ever adds time.
"""

import argparse
import compileall
import contextlib
import io
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def watching(entry_point):
    import leakguard

    return leakguard.audit() if entry_point == "audit" else contextlib.nullcontext()


def folds(entry_point):
    """Five-fold cross-validation of a scaler and logistic regression over 1,000,000 x 20."""
    import numpy as np
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    import leakguard

    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_000_000, 20))
    y = (X @ rng.normal(size=20) + rng.normal(size=len(X)) > 0).astype(int)
    start = time.process_time()
    model = make_pipeline(StandardScaler(), LogisticRegression())
    with watching(entry_point) as report:
        cross_val_score(leakguard.guard(model) if entry_point == "guard" else model, X, y, cv=5)
    assert report is None or (report.fits == 5 and not report.findings), report
    return {"seconds": time.process_time() - start}


def reference(entry_point):
    """The whole reference pipeline, at full size."""
    sys.path.insert(0, str(ROOT))
    from reference_pipeline.__main__ import main

    start = time.process_time()
    with tempfile.TemporaryDirectory() as folder, watching(entry_point) as report:
        main(["--output", folder])
    assert report is None or (report.fits and not report.findings), report
    return {"seconds": time.process_time() - start}


def fits(entry_point):
    """10,000 rounds of split, fit and score, each on new rows."""
    import numpy as np
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import train_test_split

    rng = np.random.default_rng(0)
    peaks = {}
    start = time.process_time()
    with watching(entry_point) as report:
        for turn in range(1, 10_001):
            X = rng.normal(size=(200, 5))
            a, b, y_train, y_test = train_test_split(X, X[:, 0] + rng.normal(size=200))
            Ridge().fit(a, y_train).score(b, y_test)
            if turn in (1_000, 5_000, 10_000):
                peaks[f"MB after {turn:,}"] = peak_megabytes()
    assert report is None or (report.fits == 10_000 and not report.findings), report
    return {"seconds": time.process_time() - start, **peaks}


def plugin(entry_point):
    """The import of the plugin into pytest, which is all that it costs when it is off."""
    import pytest  # noqa: F401

    start = time.process_time()
    if entry_point == "off":
        import leakguard.frontends.pytest.plugin  # noqa: F401
    return {"milliseconds": 1000 * (time.process_time() - start)}


WORKLOADS = {
    "folds": (folds, ["audit", "guard"]),
    "reference": (reference, ["audit"]),
    "fits": (fits, ["audit"]),
    "plugin": (plugin, ["off"]),
}


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def measure(workload, entry_point):
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    command = [sys.executable, __file__, workload, "--entry-point", entry_point]
    done = subprocess.run(command, env=os.environ | threads, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--entry-point", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.entry_point:
        with contextlib.redirect_stdout(io.StringIO()):
            figures = WORKLOADS[args.workloads[0]][0](args.entry_point)
        print(json.dumps({**figures, "peak MB": peak_megabytes()}))
        return
    compileall.compile_dir(ROOT / "leakguard", quiet=1)
    for name in args.workloads:
        workload, entry_points = WORKLOADS[name]
        print(workload.__doc__)
        rounds = [
            [measure(name, entry_point) for entry_point in ["none", *entry_points]]
            for _ in range(args.repeat)
        ]
        least = [
            {key: min(r[key] for r in runs) for key in runs[0]}
            for runs in zip(*rounds, strict=True)
        ]
        for entry_point, figures in zip(["none", *entry_points], least, strict=True):
            cells = [
                f"{value:.2f} {key}"
                + (f" ({value / base - 1:+.1%})" if entry_point != "none" and base > 0.1 else "")
                for (key, value), base in zip(figures.items(), least[0].values(), strict=True)
            ]
            print(f"  {entry_point:6}", ", ".join(cells))


if __name__ == "__main__":
    main()
