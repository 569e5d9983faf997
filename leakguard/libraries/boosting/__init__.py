"""XGBoost, LightGBM and CatBoost, which share their data sets and early stopping."""

from leakguard.interpreter.spec import LibrarySpec
from leakguard.model.roles import Role

ROLES = {
    "xgboost": {
        Role.CLASSIFIER: "XGBClassifier XGBRFClassifier",
        Role.REGRESSOR: "XGBRFRegressor XGBRanker XGBRegressor",
        Role.MODEL: "XGBModel",
    },
    "lightgbm": {
        Role.CLASSIFIER: "LGBMClassifier",
        Role.REGRESSOR: "LGBMRanker LGBMRegressor",
        Role.MODEL: "LGBMModel",
    },
    "catboost": {
        Role.CLASSIFIER: "CatBoostClassifier",
        Role.REGRESSOR: "CatBoostRanker CatBoostRegressor",
        Role.MODEL: "CatBoost",
    },
}

SPEC = LibrarySpec(
    "xgboost",
    roles=ROLES,
    packages="lightgbm catboost",
    extends="sklearn",
    triggers=("b(?:(?<=xgb)oost|(?<=catb)oost|(?<=lightgb)m)",),
    well_known={"xgb": "xgboost", "lgb": "lightgbm"},
)
