"""XGBoost, LightGBM and CatBoost."""

from leakguard.model.roles import Role

TABLE = {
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
