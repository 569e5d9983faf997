"""Optimisers that call an objective: Optuna, hyperopt, scikit-optimize and scipy's."""

from leakguard.interpreter.spec import LibrarySpec
from leakguard.model.roles import Role

ROLES = {
    "skopt": {
        Role.SEARCH: "BayesSearchCV",
    },
}

SPEC = LibrarySpec(
    "optuna",
    roles=ROLES,
    extends="sklearn",
)
