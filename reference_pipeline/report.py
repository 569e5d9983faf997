"""A run's results, as a few lines for the terminal and as one self-contained HTML page."""

import base64
import io
from html import escape

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from . import charts
from .comparison import BASELINE, Comparison
from .experiment import Result
from .metrics import MAIN_METRIC, threshold_table
from .settings import Settings

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #202124; background: white;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #dadce0; }
img { display: block; max-width: 100%; margin: 1rem auto; }
.table { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-size: 0.85rem;
        font-variant-numeric: tabular-nums; }
th, td { padding: 0.3rem 0.5rem; border-bottom: 1px solid #e8eaed; text-align: right; }
td, tbody th { white-space: nowrap; }
th:first-child { text-align: left; }
"""


def summarise(result: Result, settings: Settings) -> str:
    return (
        f"Validation, mean +/- deviation over the folds\n"
        f"{_validation_table(result.comparison, '+/-').to_string()}\n\n"
        f"Test set, scored once\n{_test_table(result).round(3).to_string()}\n\n"
        f"{_threshold_verdict(result, settings)}"
    )


def render(result: Result, settings: Settings, data: str) -> str:
    comparison, bagging = result.comparison, result.bagging
    thresholds = threshold_table(
        comparison.labels, comparison.scores[comparison.best], result.threshold
    ).rename(lambda cut: f"{cut:.3f}" + (" (chosen)" if cut == result.threshold else ""))
    trials = pd.DataFrame(
        [
            {
                **trial.parameters,
                "training": trial.training_loss,
                "validation": trial.validation_loss,
            }
            for trial in result.trials
        ],
        index=[trial.stage for trial in result.trials],
    )
    body = [
        "<h1>Churn model report</h1>",
        _text(f"Data: {data}. Seed: {settings.seed}. Horizon in periods: {settings.horizon}."),
        "<h2>Test set</h2>",
        _text(
            f"The {comparison.best} model had the best validation {MAIN_METRIC}. It alone was "
            "scored on the test set, once, on customers that it had never seen. The interval "
            "comes from a bootstrap over those customers."
        ),
        _table(_test_table(result)),
        "<h2>Model comparison</h2>",
        _text(
            "Mean and deviation over the validation folds, each model at its own threshold. Tuning "
            "and thresholds drew on these rows, so quote the test set."
        ),
        _table(_validation_table(comparison, "±")),
        _image(charts.model_comparison(comparison), "Validation score of each model"),
        "<h2>Precision and recall</h2>",
        _text("On the validation rows of all folds together."),
        _image(charts.precision_recall_curves(comparison), "Precision-recall curve of each model"),
        "<h2>Thresholds</h2>",
        _text(_threshold_verdict(result, settings)),
        _table(thresholds),
        "<h2>Boosting</h2>",
        _text(
            "The stages of tuning, with their log loss. The last takes the best parameters to a "
            "lower learning rate; the chart shows where it stopped."
        ),
        _table(trials),
        _image(charts.boosting_loss(result.trials[-1]), "Loss against the number of trees"),
        "<h2>Bagging</h2>",
        _text(
            f"A bootstrap sample held {bagging.distinct_share:.1%} of the distinct rows, so each "
            "tree errs in its own way, and averaging them narrows the spread."
        ),
        _image(charts.bagging_spread(bagging), "Spread of the score against the number of trees"),
        "<h2>Importances</h2>",
        _text(
            "Permutation importance on inner validation folds, for up to 40 columns. Grey ones "
            f"were dropped. Always kept: {', '.join(settings.keep) or 'none'}."
        ),
        _image(charts.importances(result.importances), "Importance of each column"),
        "<h2>Splits</h2>",
        _table(pd.DataFrame(result.parts).set_index("part")),
    ]
    head = (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>Churn model report</title>\n<style>{STYLE}</style>"
    )
    return "\n".join([head, *body, "</html>\n"])


def _validation_table(comparison: Comparison, sign: str) -> pd.DataFrame:
    mean = comparison.mean.map("{:.3f}".format)
    deviation = comparison.deviation.map("{:.3f}".format)
    return (mean + sign + deviation).drop(columns="flagged", errors="ignore").rename_axis(None)


def _test_table(result: Result) -> pd.DataFrame:
    scored = {BASELINE: result.test_baseline, result.comparison.best: result.test_metrics}
    return pd.concat([pd.DataFrame(scored).T, result.test_interval])


def _threshold_verdict(result: Result, settings: Settings) -> str:
    comparison = result.comparison
    flagged = comparison.scores[comparison.best] >= result.threshold
    recall = comparison.labels[flagged].sum() / comparison.labels.sum()
    outcome = "meets" if recall >= settings.recall_target else "misses"
    return (
        f"On validation rows, the threshold {result.threshold:.3f} flags {flagged.mean():.0%} of "
        f"customers and finds {recall:.0%} of leavers. It {outcome} the recall target of "
        f"{settings.recall_target:.0%} within the budget of {settings.budget:.0%}."
    )


def _text(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _table(table: pd.DataFrame) -> str:
    markup = table.rename_axis(None).to_html(
        border=0, float_format="{:.3f}".format, justify="right"
    )
    return f'<div class="table">{markup}</div>'


def _image(figure: Figure, description: str) -> str:
    svg = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "report"}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="{source}">'
