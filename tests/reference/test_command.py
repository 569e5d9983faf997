import base64
import json
import re
import subprocess
import sys
from pathlib import Path

import joblib
import pandas as pd
import pytest

from reference_pipeline.__main__ import main
from reference_pipeline.splits import separate
from reference_pipeline.synthetic import MONTHS, generate, simulate

ROOT = Path(__file__).parents[2]
MODELS = [
    "pruned tree",
    "logistic regression",
    "elastic net",
    "bagging",
    "random forest",
    "gradient boosting",
    "stack",
]


def entries(folder, skip=0):
    lines = (folder / "experiments.jsonl").read_text(encoding="utf-8").splitlines()[skip:]
    return [json.loads(line, parse_constant=pytest.fail) for line in lines]


def run_on(rows, folder, *options):
    rows.to_csv(folder / "data.csv", index=False)
    return main(["--quick", "--data", str(folder / "data.csv"), "--output", str(folder), *options])


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quick")
    command = [sys.executable, "-m", "reference_pipeline", "--quick", "--output", folder]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True), folder


def test_a_run_shows_progress_and_every_model_beside_the_baseline(quick):
    process, _ = quick
    assert "Validating on fold 3" in process.stderr
    assert "Warning" not in process.stderr
    for name in ["always no", *MODELS]:
        assert re.search(rf"^{name} +0\.\d+\+/-0\.\d+", process.stdout, re.MULTILINE)


def test_the_saved_model_gives_each_customers_saved_score(quick):
    process, folder = quick
    assert re.search(r"^95% from +0\.\d+.*\n95% to +0\.\d+", process.stdout, re.MULTILINE)
    saved, rows = joblib.load(folder / "model.joblib"), generate(3_000)
    scores = pd.read_csv(folder / "scores.csv", index_col="customer_id")
    X, _ = separate(rows.drop_duplicates("customer_id", keep="last"))
    assert sorted(scores.index) == sorted(X.index)
    expected = saved["model"].predict_proba(X.loc[scores.index])[:, 1]
    assert list(scores["score"]) == pytest.approx(list(expected))
    assert list(scores["flagged"]) == list(expected >= saved["threshold"])
    assert scores["trained_on"].any()
    assert not scores["trained_on"][scores["month"] == scores["month"].max()].any()


def test_a_giveaway_stops_the_run_until_it_is_dropped_or_accepted(tmp_path, capsys, monkeypatch):
    rows = generate(900)
    rows["Complain"] = rows["churned"] ^ (rows.index == 7)
    assert run_on(rows, tmp_path) == 2
    assert "error: `Complain` alone predicts `churned` with 99%" in capsys.readouterr().err
    assert not (tmp_path / "report.html").exists()

    def reached(rows, settings, log):
        raise SystemExit("Complain" in rows)

    monkeypatch.setattr("reference_pipeline.__main__.run", reached)
    for option, kept in ("--drop", False), ("--accept", True):
        with pytest.raises(SystemExit) as raised:
            run_on(rows, tmp_path, option, "Complain")
        assert raised.value.code is kept


def test_the_report_needs_no_other_file(quick):
    page = (quick[1] / "report.html").read_text(encoding="utf-8")
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sources) == 5
    assert all(source.startswith("data:image/svg+xml;base64,") for source in sources)
    assert "(chosen)" in page


def test_the_log_has_every_experiment_and_one_test_score(quick):
    logged = entries(quick[1])
    names = [entry["experiment"] for entry in logged]
    assert names[0] == "boosting: start"
    assert names[-9:] == ["bagging: spread", *(f"validation: {name}" for name in MODELS), "test"]
    for entry in logged:
        assert entry["format_version"] == 1
        for field in "split", "features", "preprocessing", "parameters", "metrics", "conclusion":
            assert entry[field]
    assert logged[-1]["metrics"]["ROC AUC"] > 0.7
    assert {"support_tickets", "discount_share"} <= set(logged[-1]["features"])


def test_the_same_rows_in_a_file_give_the_same_scores_in_any_order(quick, tmp_path):
    rows, events = simulate(3_000, 0, range(MONTHS))
    rows = rows.head(3_000).sample(frac=1, random_state=0).rename(columns={"churned": "left"})
    events.to_csv(tmp_path / "events.csv", index=False)
    earlier = '{"experiment": "cut sho'
    (tmp_path / "experiments.jsonl").write_text(earlier)
    options = ["--label", "left", "--horizon", "2", "--events", str(tmp_path / "events.csv")]
    assert run_on(rows, tmp_path, *options) == 0
    assert entries(tmp_path, skip=1)[-1]["metrics"] == entries(quick[1])[-1]["metrics"]
    assert (tmp_path / "experiments.jsonl").read_text().startswith(earlier + "\n")


def test_a_log_of_release_0_1_0_is_kept_whole_and_continued_in_its_format(quick, tmp_path):
    stored = Path(__file__).with_name("stored")  # the first and last entry of a --quick run
    earlier = (stored / "experiments.jsonl").read_bytes()
    (tmp_path / "experiments.jsonl").write_bytes(earlier)
    assert run_on(generate(600).assign(churned=lambda rows: rows.index < 3), tmp_path) == 2
    assert (tmp_path / "experiments.jsonl").read_bytes().startswith(earlier)
    *kept, added = entries(tmp_path)
    assert [entry["experiment"] for entry in kept] == ["boosting: start", "test"]
    assert added["experiment"] == "failure"
    today = {entry["experiment"]: entry for entry in entries(quick[1])}
    for entry in kept:
        assert entry["format_version"] == added["format_version"]
        assert entry.keys() == today[entry["experiment"]].keys()


def test_a_snapshot_with_other_columns_runs_and_its_names_stay_text(tmp_path):
    name = r"<script>$\oops$"
    rows = generate(900)[["churned", "discount_share"]]
    rows = rows.rename(columns={"discount_share": name})
    assert run_on(rows, tmp_path, "--no-time", "--no-customer", "--keep", name) == 0
    assert len(entries(tmp_path)[-2]["split"]) == 2 * 15
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    importances = base64.b64decode(re.findall(r'base64,([^"]*)', page)[-1]).decode()
    for markup in page, importances:
        assert r"&lt;script&gt;$\oops$" in markup
        assert "<script" not in markup


def test_a_failure_is_explained_and_logged(tmp_path, capsys):
    rows = generate(600)
    rows["churned"] = (rows.index < 3).astype(int)
    assert run_on(rows, tmp_path) == 2
    assert "error: too little data" in capsys.readouterr().err
    [failure] = entries(tmp_path)
    assert failure["experiment"] == "failure"
    assert "too little data" in failure["conclusion"]


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--data", "absent.csv"], "absent.csv"), (["--keep", "agee"], "no column 'agee' for --keep")],
)
def test_bad_input_writes_nothing(tmp_path, capsys, options, message):
    assert main(["--quick", "--output", str(tmp_path / "output"), *options]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "output").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--label", "left"], "needs --data"), (["--recall", "70"], "at most 1")],
)
def test_bad_options_are_refused(capsys, options, message):
    with pytest.raises(SystemExit):
        main(options)
    assert message in capsys.readouterr().err
