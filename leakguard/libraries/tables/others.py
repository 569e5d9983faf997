"""scipy, and libraries of which a name or two are in common use."""

from leakguard.model.roles import Role

TABLE = {
    "scipy.stats": {
        Role.TRANSFORMER: "boxcox boxcox_normmax rankdata yeojohnson zscore",
        Role.SELECTOR: """
            f_oneway kendalltau kruskal mannwhitneyu pearsonr pointbiserialr spearmanr ttest_ind
        """,
    },
    "scipy.stats.mstats": {
        Role.TRANSFORMER: "winsorize",
    },
    "leakguard.model_selection": {
        Role.GROUP_TIME_SPLITTER: "GroupTimeSeriesSplit",
    },
    "prophet": {Role.MODEL: "Prophet"},
    "fbprophet": {Role.MODEL: "Prophet"},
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
    "skopt": {
        Role.SEARCH: "BayesSearchCV",
    },
    "fancyimpute": {
        Role.IMPUTER: "IterativeImputer KNN SoftImpute",
    },
    "iterstrat.ml_stratifiers": {
        Role.RANDOM_SPLITTER: "MultilabelStratifiedKFold MultilabelStratifiedShuffleSplit",
    },
    "sktime.split": {
        Role.TIME_SPLITTER: "temporal_train_test_split",
    },
}
