import numpy as np
import pandas as pd
import pytest

from reference_pipeline.events import add_event_counts
from reference_pipeline.metrics import (
    choose_threshold,
    measure,
    measure_always_no,
    measure_interval,
)
from reference_pipeline.settings import Settings
from reference_pipeline.splits import fewest_periods, hold_out, validation_folds
from reference_pipeline.synthetic import generate
from reference_pipeline.tuning import START, Trial, next_stage


@pytest.fixture(scope="module")
def rows():
    return generate()


def test_fictional_data_has_the_traits_that_the_method_is_for(rows):
    assert rows.drop(columns=["customer_id", "month", "churned"]).shape == (20_000, 20)
    assert rows["churned"].mean() == pytest.approx(0.15, abs=0.015)
    assert rows.groupby("customer_id").size().mean() > 3
    assert not rows.duplicated(["customer_id", "month"]).any()
    assert rows["city"].nunique() > 100
    assert rows["channel"].nunique() > 24
    by_gap = rows.groupby(rows["days_since_login"].isna())["churned"].mean()
    assert by_gap[True] > 1.3 * by_gap[False]
    by_month = rows.groupby("month")["discount_share"].mean()
    assert by_month.iloc[-1] > by_month.iloc[0] + 0.03


def test_the_seed_decides_the_data():
    assert generate(240, seed=1).equals(generate(240, seed=1))
    assert not generate(240, seed=1).equals(generate(240, seed=2))


def test_fresh_customers_are_later_and_new(rows):
    fresh = generate(300, months=range(13, 16))
    assert fresh["month"].min() > rows["month"].max()
    assert set(fresh["customer_id"]).isdisjoint(rows["customer_id"])


def test_every_split_keeps_time_customers_and_churn_rate(rows):
    development, test = hold_out(rows, seed=0, gap=1)
    sides = [(development, test), hold_out(development, 1, 1), *validation_folds(development, 0, 1)]
    for train, held_out in sides:
        assert train["month"].max() + pd.DateOffset(months=2) <= held_out["month"].min()
        assert set(train["customer_id"]).isdisjoint(held_out["customer_id"])
        assert train["churned"].mean() == pytest.approx(0.15, abs=0.035)
        assert held_out["churned"].mean() == pytest.approx(0.15, abs=0.035)


def test_a_snapshot_gets_five_different_rounds_of_k_fold(rows):
    folds = list(validation_folds(rows.head(3_000).assign(month="snapshot"), seed=0, gap=0))
    assert len({frozenset(held_out.index) for _, held_out in folds}) == 15
    assert all(set(a["customer_id"]).isdisjoint(b["customer_id"]) for a, b in folds)


@pytest.mark.parametrize(
    ("recall", "budget", "flagged"),
    [(0.5, 1, 3), (0.75, 1, 5), (1, 1, 9), (1, 0.4, 4), (1, 0.05, 0)],
)
def test_threshold_flags_the_fewest_that_reach_the_target_within_budget(recall, budget, flagged):
    labels = pd.Series([1, 0, 1, 0, 1, 0, 0, 0, 1, 0])
    scores = np.linspace(0.95, 0.05, 10)
    threshold = choose_threshold(labels, scores, Settings(recall_target=recall, budget=budget))
    assert (scores >= threshold).sum() == flagged


def test_tuning_tightens_an_overfit_model_and_deepens_an_underfit_one():
    stage, tighter = next_stage(Trial("start", START, 0.10, 0.40, pd.DataFrame()))
    assert stage == "tighten"
    assert tighter["subsample"] < START["subsample"]
    assert tighter["max_features"] < START["max_features"]
    assert tighter["min_samples_leaf"] > START["min_samples_leaf"]
    deeper = {**START, "max_depth": START["max_depth"] + 1}
    assert next_stage(Trial("start", START, 0.39, 0.40, pd.DataFrame())) == ("deepen", deeper)


@pytest.mark.parametrize("gap", [0, 1, 2])
def test_the_fewest_periods_are_enough(rows, gap):
    few = rows[rows["month"].rank(method="dense") <= fewest_periods(gap)]
    development, _ = hold_out(few, 0, gap)
    assert hold_out(development, 1, gap)
    assert len(list(validation_folds(development, 0, gap))) == 3


def test_a_snapshot_counts_only_the_events_of_the_weeks_before_it():
    months = pd.to_datetime(["2024-03-01", "2024-04-01", "2024-03-01"])
    snapshots = pd.DataFrame({"customer_id": ["a", "a", "b"], "month": months})
    days = pd.to_datetime(["2024-01-05", "2024-02-29", "2024-03-01", "2024-03-20", "2024-03-21"])
    events = pd.DataFrame({"customer_id": "a", "event_time": days, "kind": "order"})
    assert list(add_event_counts(snapshots, events)["order"]) == [1, 2, 0]


def test_the_baseline_is_what_a_constant_score_measures():
    labels = pd.Series([1, 0, 0, 0, 0])
    assert measure_always_no(labels) == pytest.approx(measure(labels, np.zeros(5), 0.5))


def test_more_rows_of_the_same_customers_do_not_narrow_the_interval():
    rng = np.random.default_rng(0)
    labels = pd.Series(rng.integers(0, 2, 200))
    scores = labels.to_numpy() + rng.normal(size=200)
    once = measure_interval(labels, scores, 0.5, Settings())
    low, high = once["ROC AUC"]
    assert low < measure(labels, scores, 0.5)["ROC AUC"] < high < low + 0.2
    thrice = measure_interval(labels.repeat(3), scores.repeat(3), 0.5, Settings())
    pd.testing.assert_frame_equal(once, thrice)
