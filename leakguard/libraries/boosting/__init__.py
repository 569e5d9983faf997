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

NAMES = {"xgboost": "XGBoost", "lightgbm": "LightGBM", "catboost": "CatBoost"}
# A parameter with its aliases.
PATIENCE = ("early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change")
BOOSTING_TYPE = ("boosting", "boosting_type", "boost")


def _of_catboost(methods: str) -> str:
    classes = " ".join(ROLES["catboost"].values()).split()
    return " ".join(f"{cls}.{method}" for cls in classes for method in methods.split())


SPEC = LibrarySpec(
    "xgboost",
    verbs={"trains": "train cv", "reads": "load_model", "writes": "save_model"},
    roles=ROLES,
    signatures=SIGNATURES,
    packages="lightgbm catboost",
    extends="sklearn",
    triggers=("b(?:(?<=xgb)oost|(?<=catb)oost|(?<=lightgb)m)",),
    well_known={"xgb": "xgboost", "lgb": "lightgbm"},
    runtime_hooks={
        "xgboost": {
            "data_set": "DMatrix.__init__ QuantileDMatrix.__init__",
            "train": "train",
            "apply": "Booster.predict Booster.inplace_predict",
            "unfollowed": "cv",
        },
        "lightgbm": {
            "data_set": "Dataset.__init__",
            "train": "train",
            "apply": "Booster.predict",
            "unfollowed": "cv",
        },
        "catboost": {
            "data_set": "Pool.__init__",
            "fit": _of_catboost("fit"),
            "apply": _of_catboost("predict predict_proba predict_log_proba"),
            "score": _of_catboost("score"),
            "unfollowed": "cv CatBoost.grid_search CatBoost.randomized_search",
        },
    },
)
