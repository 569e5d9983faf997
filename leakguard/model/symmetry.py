"""Which metrics change their value when the labels and the predictions trade places."""

from collections.abc import Callable

_NAMES = """
    balanced_accuracy_score class_likelihood_ratios classification_report
    classification_report_imbalanced d2_absolute_error_score d2_pinball_score d2_tweedie_score
    explained_variance_score mean_absolute_percentage_error mean_gamma_deviance
    mean_poisson_deviance r2_score
"""
_ALWAYS = frozenset(_NAMES.split())
_NAMES_BY_CLASS = """
    fbeta_score geometric_mean_score precision_recall_fscore_support precision_score recall_score
    sensitivity_score sensitivity_specificity_support specificity_score
"""
_BY_CLASS = frozenset(_NAMES_BY_CLASS.split())


def order_matters(metric: str, option: Callable[[str], object]) -> bool:
    """`option` gives the value of one of the call's keywords, and None if it was not passed.

    A confusion matrix is left out: swapped, it is only transposed, as some prefer to read it.
    """
    average = option("average")
    if metric in ("f1_score", "jaccard_score") or (metric == "fbeta_score" and option("beta") == 1):
        return average == "weighted"
    if metric in _BY_CLASS:
        return average in (None, "binary", "macro", "weighted", "samples", "multiclass")
    return metric in _ALWAYS
