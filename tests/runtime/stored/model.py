"""The estimator inside the stored pickles. It holds only floats, so any scikit-learn loads it.

The pickles were written by release 0.1.0 (commit 65a119c), in a folder that no longer exists:

    unfitted.pickle     guard(Threshold())
    fitted.pickle       guard(Threshold(margin=0.25)).fit(rows(), labels())
    groups.pickle       guard(Threshold(), groups="who", time="when").fit(rows(), labels())
    warning.pickle      guard(Threshold(), on_leak="warn", ignore=["LG204"])
"""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin


class Threshold(ClassifierMixin, BaseEstimator):
    def __init__(self, margin=0.0):
        self.margin = margin

    def fit(self, X, y):
        self.cut_ = float(X["a"].median()) + self.margin
        return self

    def predict(self, X):
        return (X["a"] > self.cut_).to_numpy(int)


def rows():
    numbers = np.random.RandomState(0).normal(5, 2, (300, 2))
    frame = pd.DataFrame(numbers, columns=["a", "b"])
    return frame.assign(who=np.arange(300) % 50, when=np.arange(300) // 10)


def labels():
    return (rows()["a"] + np.random.RandomState(1).normal(0, 2, 300) > 5).to_numpy(int)
