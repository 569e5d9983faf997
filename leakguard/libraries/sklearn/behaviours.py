"""What a repair must know of estimators."""

from leakguard.libraries.sklearn import SPEC
from leakguard.model.behaviours import Behaviour

# The class that does to one table what each of these functions does.
CLASS_OF_FUNCTION = {
    "sklearn.preprocessing.scale": "sklearn.preprocessing.StandardScaler",
    "sklearn.preprocessing.minmax_scale": "sklearn.preprocessing.MinMaxScaler",
    "sklearn.preprocessing.maxabs_scale": "sklearn.preprocessing.MaxAbsScaler",
    "sklearn.preprocessing.robust_scale": "sklearn.preprocessing.RobustScaler",
}

# What a search has that takes rows, and what it has that is the same with a Pipeline inside.
TAKING_ROWS = ("fit", "predict", "predict_proba", "predict_log_proba", "decision_function", "score")
SAME_WITH_PIPELINE = ("best_score_", "best_index_", "classes_", "n_splits_", "refit_time_")

SPEC.behaves(Behaviour.SPLITS_IN_PAIRS, "train_test_split")
SPEC.behaves(
    Behaviour.CROSS_VALIDATES, "cross_val_score cross_validate cross_val_predict learning_curve"
)
SPEC.behaves(Behaviour.FITS, "fit partial_fit")
SPEC.behaves(Behaviour.FITS | Behaviour.APPLIES, "fit_transform fit_predict")
SPEC.behaves(Behaviour.FITS | Behaviour.RESAMPLES, "fit_resample fit_sample")
SPEC.behaves(Behaviour.APPLIES, "transform predict")
SPEC.behaves(Behaviour.IN_PLACE, "set_params")
SPEC.behaves(
    Behaviour.KEEPS_ROWS | Behaviour.GIVES_ARRAY,
    "scale minmax_scale maxabs_scale robust_scale normalize label_binarize",
)
SPEC.behaves(Behaviour.BOUNDS, "MinMaxScaler minmax_scale")
SPEC.behaves(
    Behaviour.NEEDS_RANGE,
    """
    chi2 MultinomialNB ComplementNB CategoricalNB NMF MiniBatchNMF LatentDirichletAllocation
    AdditiveChi2Sampler SkewedChi2Sampler PowerTransformer FunctionTransformer
    """,
)
SPEC.behaves(
    Behaviour.WIDENS,
    "label_binarize LabelBinarizer MultiLabelBinarizer OneHotEncoder "
    "make_multilabel_classification",
)
SPEC.behaves(
    Behaviour.CANNOT_TRANSFORM,
    """
    TSNE MDS ClassicalMDS SpectralEmbedding SpectralClustering AgglomerativeClustering DBSCAN
    HDBSCAN OPTICS LocalOutlierFactor KernelCenterer KNN SoftImpute
    """,
)
SPEC.behaves(Behaviour.PER_FITTED_ROW, "labels_ embedding_ negative_outlier_factor_ dist_")
SPEC.behaves(Behaviour.REFUSES_NEW_CATEGORIES, "OneHotEncoder OrdinalEncoder LabelEncoder")
SPEC.behaves(Behaviour.LEARNS_WIDTH | Behaviour.TAKES_ITERATORS, "CountVectorizer TfidfVectorizer")
SPEC.behaves(
    Behaviour.KEEPS_COLUMNS,
    "StandardScaler MinMaxScaler MaxAbsScaler RobustScaler PowerTransformer QuantileTransformer",
)
SPEC.behaves(
    Behaviour.MARGINS_ONLY,
    """
    SVC NuSVC LinearSVC RidgeClassifier RidgeClassifierCV Perceptron SGDClassifier
    PassiveAggressiveClassifier
    """,
)
SPEC.behaves(
    Behaviour.NO_PLAIN_SCORES,
    """
    OneVsOneClassifier OneVsRestClassifier OutputCodeClassifier MultiOutputClassifier
    NearestCentroid FixedThresholdClassifier TunedThresholdClassifierCV SelfTrainingClassifier
    VotingClassifier
    """,
)
