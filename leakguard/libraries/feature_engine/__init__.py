"""feature-engine."""

from leakguard.interpreter.spec import LibrarySpec
from leakguard.model.roles import Role

ROLES = {
    "feature_engine.encoding": {
        Role.TARGET_ENCODER: "DecisionTreeEncoder MeanEncoder WoEEncoder",
        Role.TRANSFORMER: "CountFrequencyEncoder",
        Role.STATELESS: "OneHotEncoder OrdinalEncoder RareLabelEncoder StringSimilarityEncoder",
    },
    "feature_engine.imputation": {
        Role.IMPUTER: "EndTailImputer MeanMedianImputer RandomSampleImputer",
        Role.STATELESS: """
            AddMissingIndicator ArbitraryNumberImputer CategoricalImputer DropMissingData
        """,
    },
    "feature_engine.discretisation": {
        Role.TRANSFORMER: """
            EqualFrequencyDiscretiser EqualWidthDiscretiser GeometricWidthDiscretiser
        """,
        Role.TARGET_ENCODER: "DecisionTreeDiscretiser",
        Role.STATELESS: "ArbitraryDiscretiser",
    },
    "feature_engine.scaling": {Role.TRANSFORMER: "MeanNormalizationScaler"},
    "feature_engine.creation": {
        Role.TARGET_ENCODER: "DecisionTreeFeatures",
        Role.STATELESS: "CyclicalFeatures GeoDistanceFeatures MathFeatures RelativeFeatures",
    },
    "feature_engine.datetime": {
        Role.STATELESS: "DatetimeFeatures DatetimeOrdinal DatetimeSubtraction",
    },
    "feature_engine.timeseries.forecasting": {
        Role.STATELESS: "ExpandingWindowFeatures LagFeatures WindowFeatures",
    },
    "feature_engine.text": {Role.STATELESS: "TextFeatures"},
    "feature_engine.preprocessing": {Role.STATELESS: "MatchCategories MatchVariables"},
    "feature_engine.pipeline": {Role.PIPELINE: "Pipeline make_pipeline"},
    "feature_engine.outliers": {
        Role.TRANSFORMER: "OutlierTrimmer Winsorizer",
        Role.STATELESS: "ArbitraryOutlierCapper",
    },
    "feature_engine.transformation": {
        Role.TRANSFORMER: "BoxCoxTransformer YeoJohnsonTransformer",
        Role.STATELESS: """
            ArcSinhTransformer ArcsinTransformer LogCpTransformer LogTransformer PowerTransformer
            ReciprocalTransformer
        """,
    },
    "feature_engine.selection": {
        Role.SELECTOR: """
            MRMR ProbeFeatureSelection RecursiveFeatureAddition RecursiveFeatureElimination
            SelectByInformationValue SelectByShuffling SelectBySingleFeaturePerformance
            SelectByTargetMeanPerformance
        """,
        Role.TRANSFORMER: "DropCorrelatedFeatures DropHighPSIFeatures SmartCorrelatedSelection",
        Role.STATELESS: "DropConstantFeatures DropDuplicateFeatures DropFeatures",
    },
}

SPEC = LibrarySpec(
    "feature_engine",
    roles=ROLES,
    variants={
        "CategoricalImputer": (Role.IMPUTER, {"imputation_method": ("frequent",)}),
        "LogCpTransformer": (Role.TRANSFORMER, {"C": (None, "auto")}),
        "OrdinalEncoder": (Role.TARGET_ENCODER, {"encoding_method": (None, "ordered")}),
        "SmartCorrelatedSelection": (
            Role.SELECTOR,
            {"selection_method": ("corr_with_target", "model_performance")},
        ),
    },
    signatures={
        "feature_engine.creation.MathFeatures": "variables func new_variables_names",
        "feature_engine.creation.RelativeFeatures": "variables reference func",
        "feature_engine.encoding.OrdinalEncoder": "encoding_method",
        "feature_engine.imputation.CategoricalImputer": "imputation_method",
        "feature_engine.selection.DropFeatures": "features_to_drop",
        "feature_engine.selection.SmartCorrelatedSelection": """
            variables method threshold missing_values selection_method
        """,
        "feature_engine.timeseries.forecasting.ExpandingWindowFeatures": "variables",
        "feature_engine.timeseries.forecasting.LagFeatures": "variables",
        "feature_engine.timeseries.forecasting.WindowFeatures": "variables",
        "feature_engine.transformation.LogCpTransformer": "variables base C",
    },
    extends="sklearn",
)
