"""What a data file shows about a label holds however the code gets at that label."""

import pytest

import leakguard

SCRIPT = """\
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

df = pd.read_csv("d.csv")
X, y = df[["a"]], {label}
X_train, X_test, y_train, y_test = train_test_split(X, y)
print(LogisticRegression().fit(X_train, y_train).score(X_test, y_test))
"""
RARE = ["Yes"] * 10 + ["No"] * 190
EVEN = ["Yes"] * 100 + ["No"] * 100
EVEN_ONCE_RECODED = ["Yes"] * 100 + ["No"] * 96 + ["Maybe"] * 4
RECODED = '(df["answer"] == "Yes").astype(int)'


@pytest.mark.parametrize(
    ("label", "answers", "expected"),
    [
        ('df["answer"]', RARE, ["LG401"]),
        ('df["answer"]', EVEN, []),
        ("df.iloc[:, -1]", RARE, ["LG401"]),
        (RECODED, RARE, ["LG401"]),
        (RECODED, EVEN_ONCE_RECODED, []),
    ],
)
def test_the_balance_of_the_label_is_read_from_the_file(tmp_path, label, answers, expected):
    rows = [f"{place % 7},{answer}" for place, answer in enumerate(answers)]
    (tmp_path / "d.csv").write_text("\n".join(["a,answer", *rows]))
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "main.py").write_text(SCRIPT.format(label=label))
    assert [finding.code for finding in leakguard.check(tmp_path, cache=False)] == expected
