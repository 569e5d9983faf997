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


def watching(door):
    import leakguard

    return leakguard.audit() if door == "audit" else contextlib.nullcontext()


def folds(door):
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
    with watching(door) as report:
        cross_val_score(leakguard.guard(model) if door == "guard" else model, X, y, cv=5)
    assert report is None or (report.fits == 5 and not report.findings), report
    return {"seconds": time.process_time() - start}


def reference(door):
    """The whole reference pipeline, at full size."""
    sys.path.insert(0, str(ROOT))
    from reference_pipeline.__main__ import main

    start = time.process_time()
    with tempfile.TemporaryDirectory() as folder, watching(door) as report:
        main(["--output", folder])
    assert report is None or (report.fits and not report.findings), report
    return {"seconds": time.process_time() - start}


def fits(door):
    """10,000 rounds of split, fit and score, each on new rows."""
    import numpy as np
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import train_test_split

    rng = np.random.default_rng(0)
    peaks = {}
    start = time.process_time()
    with watching(door) as report:
        for turn in range(1, 10_001):
            X = rng.normal(size=(200, 5))
            a, b, y_train, y_test = train_test_split(X, X[:, 0] + rng.normal(size=200))
            Ridge().fit(a, y_train).score(b, y_test)
            if turn in (1_000, 5_000, 10_000):
                peaks[f"MB after {turn:,}"] = peak_megabytes()
    assert report is None or (report.fits == 10_000 and not report.findings), report
    return {"seconds": time.process_time() - start, **peaks}


def plugin(door):
    """The import of the plugin into pytest, which is all that it costs when it is off."""
    import pytest  # noqa: F401

    start = time.process_time()
    if door == "off":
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


def measure(workload, door):
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    command = [sys.executable, __file__, workload, "--door", door]
    done = subprocess.run(command, env=os.environ | threads, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--door", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.door:
        with contextlib.redirect_stdout(io.StringIO()):
            figures = WORKLOADS[args.workloads[0]][0](args.door)
        print(json.dumps({**figures, "peak MB": peak_megabytes()}))
        return
    compileall.compile_dir(ROOT / "leakguard", quiet=1)
    for name in args.workloads:
        workload, doors = WORKLOADS[name]
        print(workload.__doc__)
        rounds = [[measure(name, door) for door in ["none", *doors]] for _ in range(args.repeat)]
        least = [
            {key: min(r[key] for r in runs) for key in runs[0]}
            for runs in zip(*rounds, strict=True)
        ]
        for door, figures in zip(["none", *doors], least, strict=True):
            cells = [
                f"{value:.2f} {key}"
                + (f" ({value / base - 1:+.1%})" if door != "none" and base > 0.1 else "")
                for (key, value), base in zip(figures.items(), least[0].values(), strict=True)
            ]
            print(f"  {door:6}", ", ".join(cells))


if __name__ == "__main__":
    main()
