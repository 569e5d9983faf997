"""statsmodels."""

from leakguard.interpreter.spec import LibrarySpec
from leakguard.model.roles import Role

ROLES = {
    "statsmodels.tools.eval_measures": {
        Role.REGRESSION_METRIC: "meanabs mse rmse rmspe",
    },
}

SPEC = LibrarySpec(
    "statsmodels",
    roles=ROLES,
    extends="sklearn",
    well_known={"sm": "statsmodels.api", "smf": "statsmodels.formula.api"},
)
