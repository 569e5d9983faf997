import numpy as np
import pandas as pd
import pytest

from leakguard.evidence import in_memory

NONE = frozenset()


def labels(**counts):
    return np.repeat(list(counts), list(counts.values()))


def test_a_rare_positive_class_is_stated_with_the_score_of_answering_no():
    evidence = in_memory.imbalance(np.repeat([1, 0], [149, 851]), "churned")
    assert evidence.text == "14.9% of `churned` is positive, so always answering no scores 0.851"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (labels(a=30, b=70), True),
        (labels(a=31, b=69), False),
        (labels(a=16, b=42, c=42), True),
        (labels(a=17, b=41, c=42), False),
        (np.repeat([True, False], [5, 95]), True),
        (np.repeat([[1.0], [0.0]], [5, 95], axis=0), True),
        (pd.Series(["Yes", "yes ", "No", "NO", " ", None] * 20), False),
        (pd.Series(pd.Categorical(["a", "b"] * 20, categories=["a", "b", "unused"])), False),
        (labels(a=100), None),
        (labels(a=50, b=50, Total=1), None),
        (np.repeat([0.5, 1.5], [5, 95]), None),
        (np.arange(500), None),
        (np.zeros((10, 3)), None),
        (pd.Series([[1], [1, 2]]), None),
        ([], None),
    ],
)
def test_imbalance(values, expected):
    verdict = in_memory.imbalance(values)
    assert (verdict and True) is expected


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("user_id", np.arange(120) // 6, True),
        ("patient", [f"P{n % 20}" for n in range(120)], True),
        ("user_id", np.arange(120), False),
        ("user_id", [*range(118), 3, 4], False),
        ("user_id", [*map(str, range(60)), *["guest"] * 60], False),
        ("user_id", [*range(60), *[None] * 60], False),
        ("device", ["phone", "tablet", "desktop"] * 40, None),
        ("city", np.arange(120) // 6, None),
    ],
)
def test_repeated_entities(name, values, expected):
    verdict = in_memory.repeated_entities(pd.DataFrame({name: values}), "the frame", NONE)
    assert (verdict and True) is expected


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("date", ["2024-01-31", "2024-02-29", "2024-03-31"], True),
        ("date", ["31.01.2024", "29.02.2024", "31.03.2024"], True),
        ("date", ["Jan 31, 2024", "29-Feb-24", "31 March 2024"], True),
        ("date", ["20141013T000000", "20141209T000000", "20150225T000000"], True),
        ("event_time", pd.date_range("2024", periods=3), True),
        ("time", [1_700_000_000, 1_700_000_060, 1_700_000_120], True),
        ("month", ["2024-01", "2024-02", "2024-03"], True),
        ("month", [202401, 202402, 202403], True),
        ("snapshot_date", ["2024-01-31", "2024-02-29", "2024-02-29"], False),
        ("month", ["may", "jun", "jul"], None),
        ("year", [2001, 2005, 2012], None),
        ("time", [4, 6, 7], None),
        ("arrival_date", [1, 15, 31], None),
        ("timestamp", [0, 60, 120], True),
        ("time", ["09:30", "10:45", "12:00"], None),
        ("time", ["Lunch", "Dinner", "Dinner"], None),
        ("birth_date", ["1980-01-31", "1990-02-28", "2000-03-31"], None),
    ],
)
def test_time_order(name, values, expected):
    verdict = in_memory.time_order(pd.DataFrame({name: values}), "the frame", NONE)
    assert (verdict and True) is expected


def test_the_index_counts_as_columns():
    frame = pd.DataFrame({"x": range(9)}, index=pd.date_range("2024", periods=9))
    assert in_memory.time_order(frame, "the frame", NONE)
    frame = pd.DataFrame({"x": range(9), "user_id": [1, 2, 3] * 3}).set_index("user_id")
    evidence = in_memory.repeated_entities(frame, "the frame", NONE)
    assert evidence.text == "`user_id` has 3.0 rows a value in the frame"


def test_a_column_declared_not_to_count_is_passed_over():
    frame = pd.DataFrame({"store_id": [1, 2, 3] * 3, "user_id": range(9)})
    assert in_memory.repeated_entities(frame, "the frame", NONE).column == "store_id"
    assert in_memory.repeated_entities(frame, "the frame", frozenset({"store_id"})) is False
