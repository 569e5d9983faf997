"""Diagnose from gene expression. The data is pure noise, yet the score is far above chance."""

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score


def strongest_genes(expression, diagnosis, count=25):
    return SelectKBest(k=count).fit_transform(expression, diagnosis)


def main():
    rng = np.random.default_rng(0)
    expression = rng.normal(size=(200, 10_000))
    diagnosis = rng.integers(2, size=200)

    genes = strongest_genes(expression, diagnosis)
    scores = cross_val_score(LogisticRegression(), genes, diagnosis, scoring="roc_auc")
    print(f"ROC AUC: {scores.mean():.3f}")


if __name__ == "__main__":
    main()
