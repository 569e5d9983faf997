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
        Role.STATELESS: "CyclicalFeatures MathFeatures RelativeFeatures",
    },
    "feature_engine.datetime": {Role.STATELESS: "DatetimeFeatures DatetimeSubtraction"},
    "feature_engine.outliers": {
        Role.TRANSFORMER: "OutlierTrimmer Winsorizer",
        Role.STATELESS: "ArbitraryOutlierCapper",
    },
    "feature_engine.transformation": {
        Role.TRANSFORMER: "BoxCoxTransformer YeoJohnsonTransformer",
        Role.STATELESS: """
            ArcsinTransformer LogTransformer PowerTransformer ReciprocalTransformer
        """,
    },
    "feature_engine.selection": {
        Role.SELECTOR: """
            MRMR ProbeFeatureSelection RecursiveFeatureAddition RecursiveFeatureElimination
            SelectByInformationValue SelectByShuffling SelectBySingleFeaturePerformance
            SelectByTargetMeanPerformance
        """,
        Role.TRANSFORMER: "DropCorrelatedFeatures SmartCorrelatedSelection",
        Role.STATELESS: "DropConstantFeatures DropDuplicateFeatures DropFeatures",
    },
}

SPEC = LibrarySpec("feature_engine", roles=ROLES, extends="sklearn")
