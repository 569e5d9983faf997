"""The two steps that scikit-learn lacks."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.inspection import permutation_importance
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_is_fitted, validate_data


class GroupMedianImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fill gaps with the median of the row's group, whose code is the first column.

    A group with no known value in the training rows gets the median of all of them.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        values = pd.DataFrame(validate_data(self, X, dtype=float, ensure_all_finite="allow-nan"))
        self.group_medians_ = values.groupby(values[0].to_numpy()).median()
        self.medians_ = values.median().fillna(0)
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        values = pd.DataFrame(
            validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=False)
        )
        of_own_group = self.group_medians_.reindex(values[0]).set_axis(values.index)
        return values.fillna(of_own_group).fillna(self.medians_).to_numpy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class PermutationSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keep the columns that `estimator` misses on validation rows, and those named in `keep`.

    Impurity importance would not do: correlated columns share it, and noise earns some. The
    validation rows are folds of the rows given to `fit`, so the step is safe inside a pipeline.
    `keep` also covers the columns made from a named one, such as `plan=basic` from `plan`.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        keep: Sequence[str] = (),
        cv: Any = 3,
        scoring: str | None = None,
        n_repeats: int = 5,
        random_state: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.keep = keep
        self.cv = cv
        self.scoring = scoring
        self.n_repeats = n_repeats
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        values, labels = validate_data(self, X, y)
        by_fold = []
        for train, validation in check_cv(self.cv, labels, classifier=True).split(X, labels):
            model = clone(self.estimator).fit(values[train], labels[train])
            shuffled = permutation_importance(
                model,
                values[validation],
                labels[validation],
                scoring=self.scoring,
                n_repeats=self.n_repeats,
                random_state=self.random_state,
            )
            by_fold.append(shuffled.importances_mean)
        self.importances_ = np.nanmean(by_fold, axis=0)  # a fold with one class has no score

        self.support_ = self.importances_ > 0
        self.support_[self.importances_.argmax()] = True  # a model needs at least one column
        for position, name in enumerate(getattr(self, "feature_names_in_", ())):
            if name in self.keep or name.partition("=")[0] in self.keep:
                self.support_[position] = True
        return self

    def _get_support_mask(self) -> Any:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
