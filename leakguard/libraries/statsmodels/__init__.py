"""statsmodels."""

from leakguard.interpreter.spec import LibrarySpec
from leakguard.model.roles import Role

ROLES = {
    "statsmodels.tools.eval_measures": {
        Role.REGRESSION_METRIC: "meanabs mse rmse rmspe",
    },
}


def _models(classes: str) -> dict[str, str]:
    names = classes.split()
    return {
        "estimate": " ".join(f"{name}.fit {name}.fit_regularized" for name in names),
        "evaluate": " ".join(f"{name}.predict" for name in names),
    }


SPEC = LibrarySpec(
    "statsmodels",
    roles=ROLES,
    extends="sklearn",
    well_known={"sm": "statsmodels.api", "smf": "statsmodels.formula.api"},
    runtime_hooks={
        "statsmodels.regression.linear_model": _models("OLS WLS GLS"),
        "statsmodels.regression.quantile_regression": _models("QuantReg"),
        "statsmodels.genmod.generalized_linear_model": _models("GLM"),
        "statsmodels.robust.robust_linear_model": _models("RLM"),
        "statsmodels.discrete.discrete_model": _models(
            "Logit Probit MNLogit Poisson NegativeBinomial"
        ),
        "statsmodels.tools.eval_measures": {"metric": "meanabs mse rmse rmspe"},
    },
)
