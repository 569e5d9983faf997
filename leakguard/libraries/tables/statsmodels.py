"""statsmodels' measures; its models take data when built, so they are under `behaviour`."""

from leakguard.model.roles import Role

TABLE = {
    "statsmodels.tools.eval_measures": {
        Role.REGRESSION_METRIC: "meanabs mse rmse rmspe",
    },
}
