"""Runs small programs with `datasets`, and compares the rows that two sides share with LG204."""

import datasets
import pandas as pd
import pytest

import leakguard

PROGRAM = """
import pandas as pd
from datasets import Dataset, DatasetDict, concatenate_datasets, load_dataset, load_from_disk
from sklearn.linear_model import Ridge
rows = load_dataset("csv", data_files="a.csv", split="train")
part = lambda split: load_dataset("csv", None, None, "a.csv", split)
{sides}
train, held = a.to_pandas(), b.to_pandas()
print(Ridge().fit(train[["number"]], train["size"]).score(held[["number"]], held["size"]))
"""
SIDES = {
    "one_split": "a, b = rows.train_test_split(0.3).values()",
    "two_splits": 'a, b = rows.train_test_split(0.3)["train"], rows.train_test_split(0.3)["test"]',
    "one_seed": 'a, b = (rows.train_test_split(0.3, seed=1)[k] for k in ("train", "test"))',
    "two_seeds": """
a, b = rows.train_test_split(0.3, seed=1)["train"], rows.train_test_split(0.3, seed=2)["test"]""",
    "in_order": 'a, b = (rows.train_test_split(0.3, None, False)[k] for k in ("train", "test"))',
    "split_again": """
first = rows.train_test_split(0.4)
a, b = first["train"], first["test"].train_test_split(0.5)["train"]""",
    "whole_set_is_trained_on": 'a, b = rows, rows.train_test_split(0.3)["test"]',
    "ranges": "a, b = rows.select(range(150)), rows.select(range(150, len(rows)))",
    "first_rows_twice": "a, b = rows.select(range(150)), rows.select(range(60))",
    "shuffled_once": "s = rows.shuffle(); a, b = s.select(range(150)), s.select(range(150, 200))",
    "shuffled_alike": """
a, b = rows.shuffle(1).select(range(150)), rows.shuffle(1).select(range(150, 200))""",
    "shuffled_apart": """
a, b = rows.shuffle(1).select(range(150)), rows.shuffle(2).select(range(150, 200))""",
    "one_side_shuffled": "a, b = rows.shuffle(1).select(range(150)), rows.select(range(150, 200))",
    "take_and_skip": "a, b = rows.take(150), rows.skip(150)",
    "shares": 'a, b = part(["train[:70%]", "train[70%:]"])',
    "share_from_the_end": 'a, b = part("train[:70%]"), part("train[-30%:]")',
    "overlapping_shares": 'a, b = part("train[:80%]"), part("train[-30%:]")',
    "added_shares": 'a, b = part("train[:50%]+train[70%:]"), part("train[70%:]")',
    "concatenated": "a, b = rows.train_test_split(0.3).values(); a = concatenate_datasets([a, b])",
    "named_files": """
both = load_dataset("csv", data_files={"train": "a.csv", "test": "b.csv"}).map(lambda row: row)
a, b = both["train"], both["test"]""",
    "one_file_twice": """
a, b = load_dataset("csv", data_files={"train": "a.csv", "test": ["a.csv"]}).values()""",
    "through_the_disk": """
Dataset.from_pandas(pd.read_csv("a.csv")).train_test_split(0.3).save_to_disk("parts")
a, b = load_from_disk("parts")["train"], load_from_disk("parts")["test"]""",
}


@pytest.mark.parametrize("name", SIDES)
def test_rows_of_each_side(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    for file, start in (("a.csv", 0), ("b.csv", 200)):
        numbers = pd.Series(range(start, start + 200))
        pd.DataFrame({"number": numbers, "size": numbers * 37 % 101}).to_csv(file, index=False)
    program = PROGRAM.replace("{sides}", SIDES[name])
    (tmp_path / "main.py").write_text(program)
    found = leakguard.check(tmp_path / "main.py", extend_select=["LG003"], cache=False)

    names = {}
    exec(program, names)
    shared = set(names["train"]["number"]) & set(names["held"]["number"])
    assert {finding.code for finding in found} == ({"LG204"} if shared else set())
