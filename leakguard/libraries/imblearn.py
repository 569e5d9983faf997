"""imbalanced-learn."""

from leakguard.interpreter.spec import LibrarySpec
from leakguard.model.roles import Role

ROLES = {
    "imblearn.over_sampling": {
        Role.OVERSAMPLER: """
            ADASYN BorderlineSMOTE KMeansSMOTE RandomOverSampler SMOTE SMOTEN SMOTENC SVMSMOTE
        """,
    },
    "imblearn.combine": {
        Role.OVERSAMPLER: "SMOTEENN SMOTETomek",
    },
    "imblearn.under_sampling": {
        Role.UNDERSAMPLER: """
            AllKNN ClusterCentroids CondensedNearestNeighbour EditedNearestNeighbours
            InstanceHardnessThreshold NearMiss NeighbourhoodCleaningRule OneSidedSelection
            RandomUnderSampler RepeatedEditedNearestNeighbours TomekLinks
        """,
    },
    "imblearn.ensemble": {
        Role.CLASSIFIER: """
            BalancedBaggingClassifier BalancedRandomForestClassifier EasyEnsembleClassifier
            RUSBoostClassifier
        """,
    },
    "imblearn.pipeline": {
        Role.PIPELINE: "Pipeline make_pipeline",
    },
    "imblearn.metrics": {
        Role.LABEL_METRIC: """
            classification_report_imbalanced geometric_mean_score sensitivity_score
            sensitivity_specificity_support specificity_score
        """,
    },
}

SPEC = LibrarySpec(
    "imblearn",
    roles=ROLES,
    extends="sklearn",
    runtime_hooks={"imblearn.metrics": {}},
)
