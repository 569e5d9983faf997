"""Time whole processes beside their yardsticks, and print the tables of docs/speed.md."""

import argparse
import compileall
import importlib.util
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from speed_inputs import new_project, write_modules, write_script

import leakguard
from leakguard.project.cleanup import clean
from leakguard.syntax.document import read_document

LEAKGUARD = Path(sys.executable).with_name("leakguard")
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
SHORT = 5  # a command of a fraction of a second is run this many times as often
# A child's peak memory starts at its parent's, so a bare interpreter starts each command.
LAUNCHER = """
import os, sys, time
silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start = time.perf_counter()
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=silence)
_, status, used = os.wait4(child, 0)
wall = time.perf_counter() - start
print(os.waitstatus_to_exitcode(status), wall, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


class Cost(NamedTuple):
    wall: float
    cpu: float  # of all its processes
    megabytes: float  # of the largest of them

    def __str__(self):
        return f"{seconds(self.wall)} | {seconds(self.cpu)} | {self.megabytes:.0f} MB"


class Command(NamedTuple):
    words: list
    folder: Path
    prepare: object = None  # called before each run, and not timed

    def run(self):
        if self.prepare:
            self.prepare()
            time.sleep(0.05)  # the cache does not trust a file that was written just now
        launch = [sys.executable, "-S", "-c", LAUNCHER, *self.words]
        done = subprocess.run(launch, cwd=self.folder, env=ENVIRONMENT, capture_output=True)
        status, wall, cpu, memory = map(float, done.stdout.split() or [2, 0, 0, 0])
        if status not in (0, 1) or b"Traceback" in done.stderr:
            sys.exit(f"{self.words} failed:\n{done.stderr.decode()}")
        return Cost(wall, cpu, memory / (2**20 if sys.platform == "darwin" else 2**10))


def seconds(value):
    return f"{value:.2f} s" if abs(value) >= 1 else f"{value * 1000:.0f} ms"


def medians(commands, runs):
    """The commands take turns, so that a slow minute slows them all."""
    rounds = [[command.run() for command in commands] for _ in range(runs)]
    return [Cost(*map(statistics.median, zip(*costs))) for costs in zip(*rounds)]  # noqa: B905


def cold(folder, *arguments):
    return Command([LEAKGUARD, "check", *arguments], folder, lambda: clean(str(folder)))


def warm(folder, *arguments):
    return Command([LEAKGUARD, "check", *arguments], folder)


def python(code, folder):
    return Command([sys.executable, "-c", code], folder)


def compare(name, yardstick, works, runs):
    """`works` maps a description to its command and the ratio that it may reach."""
    base, *costs = medians([yardstick, *(command for command, _ in works.values())], runs)
    print(f"| *{name}* | {base} | | |")
    for (work, (_, target)), cost in zip(works.items(), costs, strict=True):
        ratio = cost.wall / base.wall
        verdict = "met" if ratio <= target else "**missed**"
        print(f"| {work} | {cost} | {ratio:.3g} | {target:g}, {verdict} |", flush=True)


def real_set(args, scratch):
    folder = shutil.copytree(args.real, scratch / "real")
    scripts = sorted(folder.rglob("*.py"), key=lambda path: (path.stat().st_size, path))
    scripts = [path for path in scripts if b".fit(" in path.read_bytes()]

    def edit():
        with scripts[len(scripts) // 2].open("a") as file:
            file.write("\nedited = True\n")

    peer = [args.peers / "mlguard-lint/bin/mlguard-lint", "--format", "json", folder]
    works = {
        "real set, cold": (cold(folder), 0.17),
        "real set, nothing changed": (warm(folder), 0.05),
        "real set, one file edited": (warm(folder)._replace(prepare=edit), 0.15),
    }
    compare("mlguard-lint on the real set", Command(peer, folder), works, args.runs)


def repositories(args, scratch):
    for source in sorted(args.repositories.iterdir()) if args.repositories else ():
        folder = shutil.copytree(source, scratch / "repositories" / source.name, symlinks=True)
        peer = [args.peers / "mlguard-lint/bin/mlguard-lint", "--format", "json", folder]
        works = {f"{source.name}, cold": (cold(folder), 0.1)}
        compare(f"mlguard-lint on {source.name}", Command(peer, folder), works, args.runs)


def large_tree(args, scratch):
    folder = new_project(scratch / "tree")
    [pandas] = importlib.util.find_spec("pandas").submodule_search_locations
    shutil.copytree(pandas, folder / "pandas", ignore=shutil.ignore_patterns("__pycache__"))
    peer = [args.peers / "ml-leakproof/bin/ml-leakproof", "check", "--profile", "research"]
    yardstick = Command([*peer, "--format", "json", folder], folder)
    works = {"copy of pandas, cold": (cold(folder), 0.05)}
    compare("ml-leakproof on a copy of pandas", yardstick, works, args.runs)


def one_file(args, scratch):
    notebooks = sorted(args.real.rglob("*.ipynb"))
    notebooks.sort(key=lambda path: len(read_document(str(path)).code))
    folder, plain = new_project(scratch / "one"), new_project(scratch / "plain")
    shutil.copy(notebooks[len(notebooks) // 2], folder / "a.ipynb")
    shutil.copy(shutil.__file__, plain / "a.py")
    works = {"the real set's median notebook, cold": (cold(folder, "--no-data", "a.ipynb"), 1.5)}
    compare(
        '`python -c "import libcst"`', python("import libcst", folder), works, args.runs * SHORT
    )
    works = {
        "that notebook, cached": (warm(folder, "--no-data", "a.ipynb"), 4),
        "a file with no ML in it, cold": (cold(plain, "a.py"), 4),
        "`--help`": (Command([LEAKGUARD, "--help"], folder), 4),
    }
    compare("`python -c pass`", python("pass", folder), works, args.runs * SHORT)


def plugin(args, scratch):
    folder = new_project(scratch / "tests")
    (folder / "test_a.py").write_text("def test_a():\n    assert True\n")
    pytest = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    commands = [Command([*pytest, "-p", "no:leakguard"], folder), Command(pytest, folder)]
    without, cost = medians(commands, args.runs * SHORT)
    more = cost.wall - without.wall
    verdict = "met" if more <= 0.01 else "**missed**"
    print(f"| *pytest without the plugin* | {without} | | |")
    print(f"| pytest with it, off | {cost} | {more * 1000:+.0f} ms | +10 ms, {verdict} |")


def growth(args, scratch):
    print("\n| Work, cold | Wall | CPU | Memory | CPU for each added unit |")
    print("| --- | --- | --- | --- | --- |")
    for work, write, sizes in (
        ("a project of {:,} modules", write_modules, (50, 500, 5_000)),
        ("a script of {:,} lines", write_script, (100, 1_000, 10_000)),
    ):
        folders = [write(scratch / f"{write.__name__}_{size}", size) for size in sizes]
        costs = medians(list(map(cold, folders)), args.runs)
        for rank, (size, cost) in enumerate(zip(sizes, costs, strict=True)):
            added = rank and (cost.cpu - costs[rank - 1].cpu) / (size - sizes[rank - 1])
            slope = f"{added * 1000:.2f} ms" if rank else ""
            print(f"| {work.format(size)} | {cost} | {slope} |", flush=True)


PARTS = {
    part.__name__: part for part in (real_set, repositories, large_tree, one_file, plugin, growth)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", type=Path, required=True, help="a folder of real ML projects")
    parser.add_argument("--peers", type=Path, required=True, help="the peers' environments")
    parser.add_argument("--repositories", type=Path, help="a folder of whole repositories")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    args.peers = args.peers.absolute()
    if sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    compileall.compile_dir(Path(leakguard.__file__).parent, quiet=1)
    print("| Work | Wall | CPU | Memory | Ratio | Target |")
    print("| --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.only:
            PARTS[name](args, Path(scratch))


if __name__ == "__main__":
    main()
