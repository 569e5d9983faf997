import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from leakguard.evidence import delimited, parquet
from leakguard.evidence.files import DataFile


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project" / "data").mkdir(parents=True)
    return tmp_path / "project"


@pytest.fixture
def notes():
    return []


@pytest.fixture
def look(root, notes):
    def look(path="data/users.csv", **options):
        format = "parquet" if path.endswith(".parquet") else "csv"
        return DataFile(str(root), path, format, options, notes.append)

    return look


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(delimited, "MAX_BYTES", 2**18)
    monkeypatch.setattr(delimited, "_START_BYTES", 2**12)
    monkeypatch.setattr(delimited, "_STRETCHES", 256)
    monkeypatch.setattr(parquet, "MAX_KEPT_ROWS", 2**12)
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 2**7)


def users(rows=120, positive=0.15):
    """Six rows a user, sorted by id and by label."""
    number = np.arange(rows)
    return pd.DataFrame(
        {
            "user_id": number // 6,
            "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(number % 6, "D"),
            "fee": number / 4,
            "label": np.where(number >= rows * (1 - positive), "secreté", "other"),
        }
    )


def write(frame, path):
    frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_csv(path, index=False)


def assert_all_facts(file, place):
    assert file.repeated_entities().text == f"`user_id` has 6.0 rows a value in {place}"
    assert file.time_order().text == f"`date` holds 6 different ISO dates in {place}"
    assert file.imbalance("label").text == (
        f"15.0% of `label` in {place} is the rarer class, "
        "so always answering the other scores 0.850"
    )


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "csv.bz2", "csv.xz", "zip", "parquet"])
def test_each_format_shows_the_same_facts(root, look, notes, ending):
    write(users(), root / f"data/users.{ending}")
    file = look(f"data/users.{ending}")
    assert file.columns() == ("user_id", "date", "fee", "label")
    assert_all_facts(file, f"data/users.{ending}")
    assert file.imbalance("absent") is None
    assert notes == [f"data/users.{ending}, read with the call's options, has no column `absent`"]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ({"sep": ";", "decimal": ","}, {"sep": ";", "decimal": ","}),
        ({"sep": "\t", "encoding": "utf-16"}, {"delimiter": "\t", "encoding": "utf-16"}),
        ({"encoding": "cp1252", "lineterminator": "\r\n"}, {"encoding": "cp1252"}),
        ({"encoding": "utf-8-sig"}, {}),
        ({"sep": " "}, {"sep": r"\s+"}),
        ({"sep": ";"}, {"sep": None}),
        ({"header": False}, {"header": None, "names": ("user_id", "date", "fee", "label")}),
        ({}, {"usecols": ["fee"], "index_col": 0, "converters": {"fee": sys.exit}, "chunksize": 5}),
    ],
)
def test_the_format_options_of_the_call_are_used_and_no_others(root, look, written, read):
    users().to_csv(root / "data/users.csv", index=False, **written)
    assert_all_facts(look(**read), "data/users.csv")


def test_rows_above_and_below_the_table_are_skipped_as_the_call_does(root, look):
    (root / "data/users.csv").write_text(f"Export\n{users().to_csv(index=False)}Total,,9,x\n")
    assert_all_facts(look(skiprows=1, skipfooter=1), "data/users.csv")


@pytest.mark.parametrize("name", ["data/users.csv", "data/users.parquet"])
@pytest.mark.parametrize(("positive", "expected"), [(0.1, True), (0.5, False), (0.3, None)])
def test_a_large_file_sorted_by_label_is_not_misjudged(
    root, look, small_limits, name, positive, expected
):
    write(users(40_000, positive), root / name)
    verdict = look(name).imbalance("label")
    assert (verdict and True) is expected
    assert not verdict or "in a sample of" in verdict.text


@pytest.mark.parametrize("name", ["data/users.csv", "data/users.csv.gz", "data/users.parquet"])
def test_part_of_a_file_can_show_repeats_but_not_their_absence(root, look, small_limits, name):
    frame = users(20_000)
    write(frame, root / name)
    assert look(name).repeated_entities()
    write(frame.assign(user_id=range(20_000), date=frame["date"][0]), root / name)
    assert look(name).repeated_entities() is None
    assert look(name).time_order() is None


@pytest.mark.parametrize(
    ("name", "extra", "options"),
    [
        ("data/users.csv.gz", "plain", {}),
        ("data/users.csv", "two\nlines", {}),
        ("data/users.csv", "plain", {"encoding": "utf-16"}),
    ],
)
def test_the_start_of_a_file_says_nothing_of_proportions(
    root, look, notes, small_limits, name, extra, options
):
    frame = users(20_000, positive=0.5).assign(text=extra)
    frame.loc[:50, "label"] = "secreté"
    frame.to_csv(root / name, index=False, **options)
    file = look(name, **options)
    assert file.imbalance("label") is None
    assert "in the first" in file.repeated_entities().text
    assert "settles nothing" in notes[0]


def test_only_the_rows_that_the_call_takes_count(root, look, small_limits):
    frame = users(20_000, positive=0.5)
    frame.loc[:9, "label"] = "secreté"
    write(frame, root / "data/users.csv")
    assert look(nrows=100).imbalance("label").text.startswith("10.0% of `label` in data/users.csv")


@pytest.mark.parametrize(
    ("content", "options", "reason"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 9\n", {}, "LFS pointer"),
        (b"", {}, "EmptyDataError"),
        (b"label\nsecret\xe9\n", {}, "UnicodeDecodeError"),
        (b'label\n"secret\n', {}, "ParserError"),
        (b"label\nsecret\n", {"compression": "gzip"}, "damaged"),
        (b"label\nsecret\n", {"compression": "zstd"}, "compression"),
        (b"label\nsecret\n", {"sep": object()}, "`sep` is not known"),
        (b"label\nsecret\n", {"skiprows": lambda row: False}, "`skiprows` is not known"),
        (b"label\nsecret\n", {"skiprows": 10**10}, "`skiprows` reaches past"),
        (b"label\nsecret\n", {"sep": "(a+)+b"}, "pattern"),
        (b"a," * 30_000, {}, "20,000 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_unknown_and_noted_once(root, look, notes, content, options, reason):
    (root / "data/users.csv").write_bytes(content)
    file = look(**options)
    assert [file.columns(), file.imbalance("label"), file.time_order()] == [None] * 3
    (note,) = notes
    assert reason in note
    assert "secret" not in note


def test_nothing_outside_the_project_is_read(root, look, notes):
    write(users(), root.parent / "outside.csv")
    (root / "data/link.csv").symlink_to(root.parent / "outside.csv")
    (root / "up").symlink_to(root.parent)
    paths = ["../outside.csv", str(root.parent / "outside.csv"), "data/link.csv", "up/outside.csv"]
    for path in [*paths, (root.parent / "outside.csv").as_uri()]:
        assert look(path).columns() is None
        assert notes.pop().endswith("it is outside the project")


def test_a_link_within_the_project_is_followed(root, look):
    write(users(), root / "real.csv")
    (root / "data/users.csv").symlink_to("../real.csv")
    assert_all_facts(look(), "data/users.csv")


def test_a_pipe_is_not_waited_for(root, look, notes):
    os.mkfifo(root / "data/users.csv")
    assert look().columns() is None
    assert "not a regular file" in notes[0]


@pytest.mark.parametrize(
    ("lists", "ignored"),
    [
        ({}, False),
        ({".gitignore": "data/"}, True),
        ({".gitignore": "*.csv\n!users.csv"}, False),
        ({".gitignore": "*.csv", "data/.gitignore": "!users.csv"}, False),
        ({".gitignore": "/data", "data/.gitignore": "!users.csv"}, True),
        ({"data/.gitignore": "/users.csv"}, True),
        ({"../.git/HEAD": "", "../.gitignore": "project/data/*"}, True),
    ],
)
def test_evidence_from_a_git_ignored_file_shows_the_line_to_declare(root, look, lists, ignored):
    write(users(), root / "data/users.csv")
    for name, text in lists.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    file = look()
    for evidence, line in [
        (file.time_order(), 'time = ["date"]'),
        (file.repeated_entities(), 'groups = ["user_id"]'),
        (file.imbalance("label"), 'imbalanced = ["label"]'),
    ]:
        assert line in evidence.hint if ignored else evidence.hint is None


def test_a_missing_file_costs_no_import_of_pandas(root):
    program = (
        "import sys; from leakguard.evidence.files import DataFile\n"
        "DataFile('.', 'absent.csv', 'csv', {}, print).time_order()\n"
        "print('pandas' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], cwd=root, text=True)
    assert output.splitlines() == [
        "absent.csv was not read, so the code's evidence stands: it is missing",
        "False",
    ]
