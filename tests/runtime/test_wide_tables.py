"""A leak in a late column is found, or the report says which columns were passed over."""

import numpy as np
import pytest

from leakguard.runtime.detectors import windows
from leakguard.runtime.fingerprints.hashing import Fingerprints

pytestmark = pytest.mark.filterwarnings("ignore")

TABLE = """
X = rng.normal(5, 2, (600, {width}))
y = (X[:, 0] + rng.normal(5, 2, 600) > 10).astype(int)
kind = rng.integers(0, 12, 600)
last = pd.Series(X[:, -1].copy())
model = Logit(max_iter=5)
"""
NUMERIC_LABEL = "model = Ridge(); "


@pytest.mark.parametrize(
    ("width", "leak", "code"),
    [
        (900, "X[:, -1] = 3 * y + 1", "LG301"),
        (900, "X[:, -1] = y ^ (rng.random(600) < 0.01)", "LG304"),
        (900, NUMERIC_LABEL + "y = np.exp(X[:, -1] / 4)", "LG301"),
        (300, NUMERIC_LABEL + "y = X[:, -1] * X[:, -2]", "LG301"),
        (300, NUMERIC_LABEL + "y = X[:, -3:] @ [2, 0.5, -1] + 4", "LG301"),
        (900, "X[:, -1] = (last - last.mean()) / last.std()", "LG102"),
        (300, "X[:, -1] = (last - last.min()) / (last.max() - last.min())", "LG102"),
        (300, "last[::9] = np.nan; X[:, -1] = last.fillna(last.mean())", "LG102"),
        (300, "X[:, -2] = last.groupby(kind).transform('mean')", "LG102"),
        (
            300,
            "last[::5] = np.nan; X[:, -2] = kind\n"
            "X[:, -1] = last.fillna(last.groupby(kind).transform('mean'))",
            "LG102",
        ),
        (300, "X[:, -1] = pd.Series(y).groupby(kind).transform('mean')", "LG104"),
        (300, "X[:, -2] = last.rolling(5, center=True, min_periods=1).mean()", "LG302"),
        (100, "Z = StandardScaler().fit_transform(X); X[:, -1] = Z[:, -1] * Z[:, -2]", "LG101"),
    ],
)
def test_a_late_column_is_checked(audited, width, leak, code):
    source = TABLE.format(width=width) + leak + "\njudge(*split(X, y), model)"
    assert [it.code for it in audited(source).findings] == [code]


@pytest.mark.parametrize(
    ("width", "change", "note"),
    [
        (500, "", None),
        (500, "X = (X > 6).astype(float)", None),
        (513, "", "only in the first 512 columns"),
        (200, "X = X.round(1)", "in only 128 columns"),
        (200, "X = sparse.csr_matrix(X)", "only by row"),
        (60, "StandardScaler().fit_transform(X); X[:, 9:] *= X[:, :1]", "to 24 new ones"),
    ],
)
def test_what_is_passed_over_is_said(audited, width, change, note):
    report = audited(TABLE.format(width=width) + change + "\njudge(*split(X, y), model)")
    assert report.findings == []
    assert [note in it for it in report.notes] == ([True] if note else [])
    assert note is None or note in str(report)


def test_the_hashes_of_text_are_no_window():
    """Read as numbers they may be tiny, and so equal any window whose mean is 0."""
    source = np.resize([3, -1, -2], 300).astype(np.float32)
    hashes = np.random.default_rng(0).integers(1, 1 << 24, 300).astype(np.uint32)
    bits = np.array([source.view(np.uint32), hashes])
    assert windows.centred(Fingerprints(bits, np.array([True, False]), np.arange(2), 2)) == []
