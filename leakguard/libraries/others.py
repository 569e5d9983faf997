"""Libraries of which a name or two are in common use."""

from leakguard.interpreter.spec import LibrarySpec
from leakguard.model.roles import Role

ROLES = {
    "leakguard.model_selection": {
        Role.GROUP_TIME_SPLITTER: "GroupTimeSeriesSplit",
    },
    "umap": {
        Role.TRANSFORMER: "UMAP",
    },
    "boruta": {
        Role.SELECTOR: "BorutaPy",
    },
    "mlxtend.feature_selection": {
        Role.SELECTOR: "ExhaustiveFeatureSelector SequentialFeatureSelector",
    },
    "mlxtend.preprocessing": {
        Role.TRANSFORMER: "minmax_scaling standardize",
    },
    "fancyimpute": {
        Role.IMPUTER: "IterativeImputer KNN SoftImpute",
    },
    "iterstrat.ml_stratifiers": {
        Role.RANDOM_SPLITTER: "MultilabelStratifiedKFold MultilabelStratifiedShuffleSplit",
    },
}

SPEC = LibrarySpec(
    "others",
    roles=ROLES,
    signatures={"mlxtend.preprocessing.standardize": "array columns ddof return_params params"},
    too_common="KNN",
)
