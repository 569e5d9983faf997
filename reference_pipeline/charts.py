"""The report's figures."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .bagging import BaggingStudy
from .comparison import BASELINE, Comparison
from .metrics import MAIN_METRIC, precision_recall
from .tuning import Trial

BLUE, ORANGE, GREY = "#1f77b4", "#d95f02", "#9aa0a6"


def model_comparison(comparison: Comparison) -> Figure:
    figure, axes = _canvas(f"Validation {MAIN_METRIC}, mean and deviation", "")
    means = comparison.mean[MAIN_METRIC]
    colours = [{comparison.best: ORANGE, BASELINE: GREY}.get(name, BLUE) for name in means.index]
    axes.barh(means.index, means, xerr=comparison.deviation[MAIN_METRIC], color=colours)
    axes.invert_yaxis()
    return figure


def precision_recall_curves(comparison: Comparison) -> Figure:
    figure, axes = _canvas("Recall", "Precision")
    for name, scores in comparison.scores.items():
        curve = precision_recall(comparison.labels, scores)
        width = 2.4 if name == comparison.best else 1.0
        axes.step(curve["recall"], curve["precision"], where="post", label=name, linewidth=width)
    axes.axhline(comparison.labels.mean(), color=GREY, linestyle="--", label="churn rate")
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    axes.legend(fontsize="small", loc="upper right")
    return figure


def boosting_loss(trial: Trial) -> Figure:
    figure, axes = _canvas("Trees", "Log loss")
    axes.plot(trial.curve["training"], color=BLUE, label="training")
    axes.plot(trial.curve["validation"], color=ORANGE, label="validation")
    axes.axvline(trial.parameters["n_estimators"], color=GREY, linestyle="--", label="chosen")
    axes.legend()
    return figure


def bagging_spread(study: BaggingStudy) -> Figure:
    figure, axes = _canvas("Unpruned trees averaged", "Validation ROC AUC")
    spread = study.spread
    axes.fill_between(
        spread.index, spread["lowest"], spread["highest"], alpha=0.2, label="lowest to highest"
    )
    axes.plot(spread["mean"], color=BLUE, marker="o", label="mean")
    axes.set_xscale("log")
    axes.set_xticks(spread.index, labels=spread.index.astype(str))
    axes.minorticks_off()
    axes.legend(loc="lower right")
    return figure


def importances(table: pd.DataFrame) -> Figure:
    table = table.sort_values("importance").tail(40)
    figure, axes = _canvas("Score lost when the column is shuffled", "", 1 + 0.2 * len(table))
    axes.barh(table.index, table["importance"], color=table["kept"].map({True: BLUE, False: GREY}))
    for label, kept in zip(axes.get_yticklabels(), table["kept"], strict=True):
        label.set(color="black" if kept else GREY, parse_math=False)
    axes.margins(y=0.01)
    return figure


def _canvas(x_label: str, y_label: str, height: float = 3.8) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(8, height), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes
