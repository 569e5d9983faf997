"""One intercepted call, as it is passed to the watchers."""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, TypeAlias

from leakguard.runtime.sites import Caller, CallSite


class Action(Enum):
    FIT = auto()  # also `fit_transform` and the like
    APPLY = auto()  # `transform` and the kinds of `predict`
    SCORE = auto()
    RESAMPLE = auto()  # an estimator's `fit_resample`
    DRAW = auto()  # `resample` and `sample`
    SPLIT = auto()  # `train_test_split`
    FOLDS = auto()  # a splitter's `split`
    CROSS_VALIDATE = auto()
    METRIC = auto()
    TRANSFORM = auto()  # a function that fits and transforms at once
    RANK = auto()  # a score for each column
    PERMUTE = auto()  # the same, by how a fitted model's score falls without it
    DATA_SET = auto()  # features and labels go into a library's own container
    TRAIN = auto()  # a function that returns a fitted model
    ESTIMATE = auto()  # the `fit` of a model that was built with its data
    EVALUATE = auto()  # such a model's `predict(params, exog)`
    REPACK = auto()  # the same rows in another container
    NARROW = auto()  # columns taken from a frame
    SAVE = auto()
    RESTORE = auto()
    OPAQUE = auto()  # fits and scores inside it are ignored
    PREPARED = auto()  # the same, for a loader whose columns come scaled
    UNFOLLOWED = auto()  # opaque too, but it evaluates a model, so the report names it


@dataclass(slots=True)
class Fold:
    splitter: Any
    train: Any
    test: Any


@dataclass(slots=True)
class WatchedCall:
    action: Action
    name: str  # of the function or method
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    caller: Caller
    module: str = ""
    result: Any = None
    scorers: Any = None  # those that a guard finds to be calling its `predict`
    of_fold: bool = False  # a guard finds that it is scored in cross-validation
    on_fold: list[Callable[[Fold], None]] = field(default_factory=list)
    see_through: bool = False  # set by a watcher to watch the calls inside this one instead

    @property
    def site(self) -> CallSite:
        return self.caller.site

    def argument(self, position: int, *names: str) -> Any:
        if position < len(self.args):
            return self.args[position]
        return next((self.kwargs[name] for name in names if name in self.kwargs), None)

    @property
    def features(self) -> Any:
        """The argument after `self`, or after the estimator."""
        return self.argument(1, "X", "raw_documents", "x", "data", "df")

    @property
    def labels(self) -> Any:
        return self.argument(2, "y", "Y")


# A watcher reads the inputs, which the call may overwrite, yields, and then reads its `result`.
Watching: TypeAlias = Generator[None, None, None]
