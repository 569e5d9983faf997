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

_FIT = "X y sample_weight init_score eval_set"
SIGNATURES = {
    "lightgbm.train": "params train_set num_boost_round valid_sets",
    "lightgbm.cv": "params train_set num_boost_round folds nfold",
    "lightgbm.early_stopping": "stopping_rounds",
    "lightgbm.LGBMClassifier.fit": _FIT,
    "lightgbm.LGBMClassifier.predict": "X raw_score",
    "lightgbm.LGBMRegressor.fit": _FIT,
    "lightgbm.LGBMRanker.fit": "X y sample_weight init_score group eval_set",
    "catboost.cv": "pool params dtrain iterations num_boost_round fold_count",
    "catboost.train": "pool params dtrain",
    "catboost.CatBoostClassifier.predict": "data prediction_type",
}

SPEC = LibrarySpec(
    "xgboost",
    roles=ROLES,
    signatures=SIGNATURES,
    packages="lightgbm catboost",
    extends="sklearn",
    triggers=("b(?:(?<=xgb)oost|(?<=catb)oost|(?<=lightgb)m)",),
    well_known={"xgb": "xgboost", "lgb": "lightgbm"},
)
