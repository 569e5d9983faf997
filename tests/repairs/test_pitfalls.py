"""Programs on which a plausible repair gives a wrong result or a crash."""

import numpy as np
import pandas as pd
import pytest

import leakguard
from tests.oracle.running import ROWS, run, table
from tests.repairs.programs import TEST_ROWS, fix, repaired, source, write

DAYS = pd.Timestamp("2021-10-03") + pd.to_timedelta(np.arange(ROWS) * 37 % ROWS * 5, "D")
PARTS = 'X = df[["b", "c"]]\ny = df["label"]\nSPLIT\nSCORE'


def test_a_rebuilt_frame_keeps_the_index_that_its_labels_have(tmp_path):
    program = """
        df = pd.read_csv("data.csv").dropna().sample(frac=1, random_state=1)
        X = df[["a", "b"]]
        y = df["label"].reset_index(drop=True)
        X = pd.DataFrame(StandardScaler().fit_transform(X), columns=X.columns)
        SPLIT
        train = pd.concat([X_train, y_train], axis=1)
        SCORE
    """
    before = run(write(tmp_path, program), table()).variables["train"]
    after = run(repaired(tmp_path, program, "LG101"), table()).variables["train"]
    assert after["label"].equals(before["label"])
    assert after["b"].corr(before["b"]) == pytest.approx(1)


def test_rows_without_an_id_stay_together(tmp_path):
    frame = table().assign(user_id=np.where(np.arange(ROWS) % 20, np.arange(ROWS) % 20, np.nan))
    found = run(repaired(tmp_path, f"READ\n{PARTS}", "LG202", frame), frame).variables
    ids = frame["user_id"].fillna(0)
    assert set(ids[found["X_train"].index]).isdisjoint(ids[found["X_test"].index])


@pytest.mark.parametrize(
    ("spelling", "program", "reason"),
    [
        ("%m/%d/%Y", f'READ\ndf = df.sort_values("date")\n{PARTS}', "may be text"),
        ("%d/%m/%Y", f'df = pd.read_csv("data.csv", parse_dates=["date"])\n{PARTS}', "may be text"),
        (
            "%Y-%m-%d",
            f'READ\n{PARTS}\nfirst, last = train_test_split(df["a"], random_state=0)',
            "another split may need to get the same rows",
        ),
    ],
)
def test_a_split_by_time_that_would_not_hold_is_not_made(tmp_path, spelling, program, reason):
    table().assign(date=DAYS.strftime(spelling)).to_csv(tmp_path / "data.csv", index=False)
    findings = leakguard.check(write(tmp_path, program), cache=False)
    assert {(it.code, it.fix) for it in findings} == {("LG201", None)}
    assert reason in findings[0].obstacle


def test_a_split_without_a_seed_gets_one_that_is_drawn_anew_in_each_run(tmp_path):
    program = """
        READ
        df["a"] = df["a"].fillna(df["a"].mean())
        X_train, X_test, y_train, y_test = train_test_split(df[["a", "b"]], df["label"])
        SCORE
    """
    script = repaired(tmp_path, program, "LG102")
    runs = [run(script, table()).variables for _ in range(2)]
    assert not runs[0]["X_train"].index.equals(runs[1]["X_train"].index)
    for found in runs:
        column = table()["a"]
        assert set(found["df"]["a"][column.isna()]) == {column[found["X_train"].index].mean()}


def test_a_step_on_stacked_files_learns_from_the_training_part_of_the_first(tmp_path):
    program = """
        READ
        unlabelled = pd.read_csv("more.csv")
        both = pd.concat([df, unlabelled])
        both["a"] = both["a"].fillna(both["a"].mean())
        X, y = both[: len(df)][["a", "b"]], df["label"]
        SPLIT
        SCORE
    """
    table().assign(a=99.0).to_csv(tmp_path / "more.csv", index=False)
    found = run(repaired(tmp_path, program, "LG102"), table()).variables
    column = table()["a"]
    assert np.allclose(found["X"]["a"][column.isna()], column.drop(TEST_ROWS).mean())


def test_swapped_arguments_are_put_right(tmp_path):
    program = "LOAD\nSPLIT\nSCORE\nguess = model.predict(X_test)\nprint(recall_score({}))"
    script = repaired(tmp_path, program.format("guess, y_test"), "LG404")
    assert script.read_text() == source(program.format("y_test, guess"))


def test_many_fills_take_no_more_checks_than_a_few(tmp_path, monkeypatch):
    from leakguard.project.session import ProjectSession

    checks, check = [], ProjectSession.run
    monkeypatch.setattr(ProjectSession, "run", lambda *given: checks.append(1) or check(*given))

    def checks_for(count):
        fills = "".join(
            f'df["c{n}"] = df["c{n}"].fillna(df["c{n}"].mean())\n' for n in range(count)
        )
        parts = 'X = df.drop(columns="label")\ny = df["label"]\nSPLIT\nSCORE'
        checks.clear()
        assert fix(write(tmp_path, f"READ\n{fills}{parts}")) == 0
        return len(checks)

    assert checks_for(60) == checks_for(3)
