"""Verdicts on queries against what DuckDB computes, and where their findings point."""

import itertools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import leakguard

PROGRAM = """\
import duckdb
from sklearn.linear_model import Ridge

df = duckdb.connect("shop.db").sql({query}).df()
a, b = df[df.snapshot_date < "2024-04-01"], df[df.snapshot_date >= "2024-04-01"]
print(Ridge().fit(a[["f"]], a.y).score(b[["f"]], b.y))
"""
SHAPES = [
    """SELECT s.user_id, s.snapshot_date, s.y, sum(o.amount) AS f FROM snapshots s
       LEFT JOIN orders o ON o.user_id = s.user_id AND {0} GROUP BY 1, 2, 3""",
    """SELECT s.user_id, s.snapshot_date, s.y, sum(o.amount) AS f FROM orders o, snapshots s
       WHERE o.user_id = s.user_id AND {0} GROUP BY ALL""",
    """SELECT s.user_id, s.snapshot_date, s.y, sum(o.amount) FILTER (WHERE {0}) AS f
       FROM snapshots s JOIN orders o USING (user_id) GROUP BY ALL""",
    """SELECT s.user_id, s.snapshot_date, s.y, sum(CASE WHEN {0} THEN o.amount END) AS f
       FROM snapshots s JOIN orders o USING (user_id) GROUP BY ALL""",
    """SELECT s.*, (SELECT sum(o.amount) FROM orders o WHERE o.user_id = s.user_id AND {0}) AS f
       FROM snapshots s""",
    """WITH spend AS (
           SELECT s.user_id, s.snapshot_date, avg(o.amount) AS f FROM snapshots s
           JOIN orders o ON o.user_id = s.user_id WHERE {0} GROUP BY s.user_id, s.snapshot_date)
       SELECT * FROM snapshots LEFT JOIN spend USING (user_id, snapshot_date)""",
    """SELECT s.*, l.f FROM snapshots s, LATERAL (
           SELECT sum(o.amount) AS f FROM orders o WHERE o.user_id = s.user_id AND {0}) l""",
]
BOUNDS = [
    "o.placed_at < s.snapshot_date",
    "s.snapshot_date >= o.placed_at",
    "o.placed_at > s.snapshot_date",
    "o.placed_at < s.snapshot_date + INTERVAL 14 DAY",
    "o.placed_at - INTERVAL 1 MONTH < s.snapshot_date",
    "o.placed_at + INTERVAL '1 week' < s.snapshot_date",
    "o.placed_at >= s.snapshot_date - 30",
    "o.placed_at BETWEEN s.snapshot_date - 30 AND s.snapshot_date",
    "o.placed_at BETWEEN s.snapshot_date - 30 AND s.snapshot_date + 30",
    "date_diff('day', o.placed_at, s.snapshot_date) BETWEEN 0 AND 30",
    "date_diff('day', s.snapshot_date, o.placed_at) BETWEEN 0 AND 30",
    "s.snapshot_date - o.placed_at <= 30",
    "NOT o.placed_at >= s.snapshot_date",
    "o.amount > 0 AND o.placed_at IS NOT NULL",
]
QUERIES = {
    f"shape{i}_bound{j}": shape.format(bound)
    for (i, shape), (j, bound) in itertools.product(enumerate(SHAPES), enumerate(BOUNDS))
}


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("queries")
    for name, query in QUERIES.items():
        (folder / f"{name}.py").write_text(PROGRAM.format(query=repr(query)))
    found = {name: [] for name in QUERIES}
    for finding in leakguard.check(folder, cache=False):
        found[Path(finding.span.filename).stem].append(finding.code)
    return found


@pytest.fixture(scope="module")
def features():
    """A query's features, with the orders after the snapshot multiplied by a factor."""
    database = pytest.importorskip("duckdb").connect()
    chance, snapshot = np.random.default_rng(0), pd.Timestamp("2024-03-01")
    placed = pd.DataFrame(
        {
            "user_id": chance.integers(0, 5, 400),
            "placed_at": snapshot + pd.to_timedelta(chance.integers(-60, 60, 400), "D"),
            "amount": chance.integers(1, 100, 400),
        }
    )
    database.register("placed", placed)
    database.execute(
        "CREATE TABLE snapshots AS "
        "SELECT range AS user_id, DATE '2024-03-01' AS snapshot_date, 0 AS y FROM range(5)"
    )

    def run(query, factor):
        database.execute(
            "CREATE OR REPLACE TABLE orders AS SELECT user_id, placed_at::DATE AS placed_at, "
            f"if(placed_at > '2024-03-01', {factor}, 1) * amount AS amount FROM placed"
        )
        return database.execute(f"SELECT f FROM ({query}) ORDER BY user_id").fetchall()

    return run


@pytest.mark.parametrize("name", QUERIES)
def test_a_query_is_accused_if_late_orders_change_its_feature(name, verdicts, features):
    leaks = features(QUERIES[name], 1) != features(QUERIES[name], 2)
    assert verdicts[name] == ["LG305"] * leaks, QUERIES[name]


LEAKY = SHAPES[0].format(BOUNDS[6]).replace("sum(", "\n    sum(")


def cause(finding):
    span = finding.trace[0].span
    return Path(span.filename).name, span.row, span.lines[0].strip()


def test_the_trace_shows_the_line_in_a_string_of_another_module(tmp_path):
    sound = SHAPES[0].format(BOUNDS[0]).replace("sum(", "\n    sum(")
    (tmp_path / "queries.py").write_text(f'OLD = """{sound}"""\nNEW = """{LEAKY}"""\n')
    (tmp_path / "train.py").write_text("from queries import NEW\n" + PROGRAM.format(query="NEW"))
    (finding,) = leakguard.check(tmp_path, cache=False)
    assert (Path(finding.span.filename).name, finding.span.row) == ("train.py", 5)
    assert cause(finding) == ("queries.py", 5, "sum(o.amount) AS f FROM snapshots s")


def test_a_sql_file_is_shown_and_an_edit_to_it_is_seen(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.leakguard]\n")
    (tmp_path / "train.py").write_text(PROGRAM.format(query='open("table.sql").read()'))
    (tmp_path / "table.sql").write_bytes(LEAKY.replace("\n", "\r\n").encode())
    (finding,) = leakguard.check(tmp_path)
    assert cause(finding) == ("table.sql", 2, "sum(o.amount) AS f FROM snapshots s")
    (tmp_path / "table.sql").write_text(SHAPES[0].format(BOUNDS[0]))
    assert not leakguard.check(tmp_path)


def test_a_program_without_a_query_does_not_import_the_parser():
    code = (
        "import json, sys, leakguard.libraries as l; l.specs(); print(json.dumps([*sys.modules]))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert "sqlglot" not in json.loads(done.stdout)


def test_a_lead_is_quoted_with_the_offset_that_the_query_gives(tmp_path):
    query = "SELECT *, LEAD(x, 2) OVER (ORDER BY snapshot_date) AS f FROM snapshots"
    (tmp_path / "train.py").write_text(PROGRAM.format(query=repr(query)))
    (finding,) = leakguard.check([tmp_path], cache=False)
    assert finding.message == "`LEAD(2)` builds a feature from later rows"


@pytest.mark.parametrize("shape", [SHAPES[0], SHAPES[4], SHAPES[6]])
@pytest.mark.parametrize(
    ("aggregate", "bound", "codes"),
    [
        ("max(o.amount)", BOUNDS[0], []),
        ("max(o.amount)", BOUNDS[3], ["LG305"]),
        ("min(o.amount)", BOUNDS[-1], ["LG305"]),
    ],
)
def test_an_extreme_is_late_if_its_column_belongs_to_the_events(
    tmp_path, shape, aggregate, bound, codes
):
    query = shape.format(bound).replace("sum(o.amount)", aggregate)
    (tmp_path / "train.py").write_text(PROGRAM.format(query=repr(query)))
    assert [finding.code for finding in leakguard.check([tmp_path], cache=False)] == codes


@pytest.mark.parametrize("shape", SHAPES[:2])
def test_an_extreme_that_only_carries_a_snapshots_column_through_a_join_is_sound(tmp_path, shape):
    query = shape.format(BOUNDS[-1]).replace("sum(o.amount)", "max(s.seats)")
    (tmp_path / "train.py").write_text(PROGRAM.format(query=repr(query)))
    assert leakguard.check([tmp_path], cache=False) == []
