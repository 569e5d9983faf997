"""What `%load_ext leakguard` adds to a cell: `python benchmarks/notebook.py`.

Each cell runs many times in plain IPython, late in a session that has trained a model, once without
the extension and once with it. CPU time is given for the shell, and for the analyzer's worker.
"""

import contextlib
import io
import os
import tempfile
import time
from statistics import median, quantiles

import psutil
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

ROUNDS, EARLIER_CELLS = 40, 300
SETUP = """
import numpy as np, pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
df = pd.DataFrame(np.random.default_rng(0).normal(size=(50_000, 20))).add_prefix("x")
X_train, X_test, y_train, y_test = train_test_split(df.drop(columns="x0"), df["x0"])
model = Ridge().fit(X_train, y_train)
model.score(X_test, y_test)
"""
CELLS = {
    "one assignment": "a = 1",
    "five pandas lookups": "\n".join(f"m{n} = df['x{n}'].mean()" for n in range(5)),
    "500 lookups in a loop": "for _ in range(500):\n    column = df['x1']",
    "a function of 60 lines": "def f(x):\n" + "    x = max(x, len(str(x)) + 1)\n" * 59,
    "a further scoring": "s = model.score(X_test, y_test)",
    "a scoring of new data": "rows = X_test.copy()\ns = model.score(rows, y_test)",
}


def worker_seconds():
    return sum(sum(it.cpu_times()[:2]) for it in psutil.Process().children(recursive=True))


def timings(shell):
    """For each cell, its elapsed and CPU times in milliseconds, and the mean of the worker's."""
    shell.run_cell(SETUP, store_history=True).raise_error()
    for number in range(EARLIER_CELLS):
        shell.run_cell(f"v{number} = df['x1'].iloc[{number}]", True, cell_id=str(number))
    found = {}
    for name, code in CELLS.items():
        elapsed, cpu, before = [], [], worker_seconds()
        for _ in range(ROUNDS):
            started = time.perf_counter(), time.process_time()
            shell.run_cell(code, store_history=True, cell_id=name).raise_error()
            elapsed.append(1000 * (time.perf_counter() - started[0]))
            cpu.append(1000 * (time.process_time() - started[1]))
        found[name] = elapsed, cpu, 1000 * (worker_seconds() - before) / ROUNDS
    return found


def main():
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    with contextlib.redirect_stdout(io.StringIO()):
        plain = timings(shell)
        shell.history_manager.reset(new_session=False)
        shell.run_cell("%load_ext leakguard", store_history=True).raise_error()
        watched = timings(shell)
    print(f"{'Added, in ms':24}{'elapsed':>10}{'CPU':>10}{'CPU, 95%':>10}{'worker':>10}")
    for name in CELLS:
        elapsed, cpu = (
            median(b) - median(a) for a, b in zip(plain[name][:2], watched[name][:2], strict=True)
        )
        slow = quantiles(watched[name][1], n=20)[-1] - median(plain[name][1])
        print(f"{name:24}{elapsed:10.1f}{cpu:10.1f}{slow:10.1f}{watched[name][2]:10.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["IPYTHONDIR"] = folder
        main()
