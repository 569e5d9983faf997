"""scikit-learn, and its estimator protocol, which most other libraries follow."""

from leakguard.interpreter.spec import LibrarySpec
from leakguard.model.roles import Role

ROLES = {
    "sklearn.preprocessing": {
        Role.TRANSFORMER: """
            KBinsDiscretizer KernelCenterer MaxAbsScaler MinMaxScaler PowerTransformer
            QuantileTransformer RobustScaler SplineTransformer StandardScaler maxabs_scale
            minmax_scale power_transform quantile_transform robust_scale scale
        """,
        Role.STATELESS: """
            Binarizer FunctionTransformer LabelBinarizer LabelEncoder MultiLabelBinarizer
            Normalizer OneHotEncoder OrdinalEncoder PolynomialFeatures add_dummy_feature binarize
            label_binarize normalize
        """,
        Role.CROSS_FITTED_ENCODER: "TargetEncoder",
    },
    "sklearn.impute": {
        Role.IMPUTER: "IterativeImputer KNNImputer SimpleImputer",
        Role.STATELESS: "MissingIndicator",
    },
    "sklearn.decomposition": {
        Role.TRANSFORMER: """
            DictionaryLearning FactorAnalysis FastICA IncrementalPCA KernelPCA
            LatentDirichletAllocation MiniBatchDictionaryLearning MiniBatchNMF MiniBatchSparsePCA
            NMF PCA SparsePCA TruncatedSVD
        """,
        Role.STATELESS: "SparseCoder",
    },
    "sklearn.manifold": {
        Role.TRANSFORMER: "ClassicalMDS Isomap LocallyLinearEmbedding MDS SpectralEmbedding TSNE",
    },
    "sklearn.random_projection": {
        Role.STATELESS: "GaussianRandomProjection SparseRandomProjection",
    },
    "sklearn.kernel_approximation": {
        Role.TRANSFORMER: "Nystroem",
        Role.STATELESS: "AdditiveChi2Sampler PolynomialCountSketch RBFSampler SkewedChi2Sampler",
    },
    "sklearn.feature_extraction": {
        Role.STATELESS: "DictVectorizer FeatureHasher",
    },
    "sklearn.feature_extraction.image": {
        Role.STATELESS: "PatchExtractor",
    },
    "sklearn.feature_extraction.text": {
        Role.TRANSFORMER: "CountVectorizer TfidfTransformer TfidfVectorizer",
        Role.STATELESS: "HashingVectorizer",
    },
    "sklearn.feature_selection": {
        Role.SELECTOR: """
            GenericUnivariateSelect RFE RFECV SelectFdr SelectFpr SelectFromModel SelectFwe
            SelectKBest SelectPercentile SequentialFeatureSelector chi2 f_classif f_regression
            mutual_info_classif mutual_info_regression r_regression
        """,
        Role.TRANSFORMER: "VarianceThreshold",
    },
    "sklearn.cross_decomposition": {
        Role.REGRESSOR: "CCA PLSCanonical PLSRegression",
        Role.SELECTOR: "PLSSVD",
    },
    "sklearn.discriminant_analysis": {
        Role.CLASSIFIER: "LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis",
    },
    "sklearn.cluster": {
        Role.CLUSTERER: """
            AffinityPropagation AgglomerativeClustering Birch BisectingKMeans DBSCAN HDBSCAN
            KMeans MeanShift MiniBatchKMeans OPTICS SpectralClustering
        """,
        Role.TRANSFORMER: "FeatureAgglomeration",
    },
    "sklearn.mixture": {
        Role.CLUSTERER: "BayesianGaussianMixture GaussianMixture",
    },
    "sklearn.covariance": {
        Role.CLUSTERER: "EllipticEnvelope",
    },
    "sklearn.linear_model": {
        Role.CLASSIFIER: """
            LogisticRegression LogisticRegressionCV PassiveAggressiveClassifier Perceptron
            RidgeClassifier RidgeClassifierCV SGDClassifier
        """,
        Role.REGRESSOR: """
            ARDRegression BayesianRidge ElasticNet ElasticNetCV GammaRegressor HuberRegressor Lars
            LarsCV Lasso LassoCV LassoLars LassoLarsCV LassoLarsIC LinearRegression
            MultiTaskElasticNet MultiTaskElasticNetCV MultiTaskLasso MultiTaskLassoCV
            OrthogonalMatchingPursuit OrthogonalMatchingPursuitCV PassiveAggressiveRegressor
            PoissonRegressor QuantileRegressor RANSACRegressor Ridge RidgeCV SGDRegressor
            TheilSenRegressor TweedieRegressor
        """,
        Role.CLUSTERER: "SGDOneClassSVM",
    },
    "sklearn.ensemble": {
        Role.CLASSIFIER: """
            AdaBoostClassifier BaggingClassifier ExtraTreesClassifier GradientBoostingClassifier
            HistGradientBoostingClassifier RandomForestClassifier StackingClassifier
            VotingClassifier
        """,
        Role.REGRESSOR: """
            AdaBoostRegressor BaggingRegressor ExtraTreesRegressor GradientBoostingRegressor
            HistGradientBoostingRegressor RandomForestRegressor StackingRegressor VotingRegressor
        """,
        Role.TRANSFORMER: "RandomTreesEmbedding",
        Role.CLUSTERER: "IsolationForest",
    },
    "sklearn.tree": {
        Role.CLASSIFIER: "DecisionTreeClassifier ExtraTreeClassifier",
        Role.REGRESSOR: "DecisionTreeRegressor ExtraTreeRegressor",
    },
    "sklearn.svm": {
        Role.CLASSIFIER: "LinearSVC NuSVC SVC",
        Role.REGRESSOR: "LinearSVR NuSVR SVR",
        Role.CLUSTERER: "OneClassSVM",
    },
    "sklearn.neighbors": {
        Role.CLASSIFIER: "KNeighborsClassifier NearestCentroid RadiusNeighborsClassifier",
        Role.REGRESSOR: "KNeighborsRegressor RadiusNeighborsRegressor",
        Role.TRANSFORMER: "KNeighborsTransformer RadiusNeighborsTransformer",
        Role.SELECTOR: "NeighborhoodComponentsAnalysis",
        Role.CLUSTERER: "KernelDensity LocalOutlierFactor NearestNeighbors",
    },
    "sklearn.naive_bayes": {
        Role.CLASSIFIER: "BernoulliNB CategoricalNB ComplementNB GaussianNB MultinomialNB",
    },
    "sklearn.neural_network": {
        Role.CLASSIFIER: "MLPClassifier",
        Role.REGRESSOR: "MLPRegressor",
        Role.TRANSFORMER: "BernoulliRBM",
    },
    "sklearn.gaussian_process": {
        Role.CLASSIFIER: "GaussianProcessClassifier",
        Role.REGRESSOR: "GaussianProcessRegressor",
    },
    "sklearn.kernel_ridge": {
        Role.REGRESSOR: "KernelRidge",
    },
    "sklearn.isotonic": {
        Role.REGRESSOR: "IsotonicRegression",
    },
    "sklearn.dummy": {
        Role.CLASSIFIER: "DummyClassifier",
        Role.REGRESSOR: "DummyRegressor",
    },
    "sklearn.calibration": {
        Role.CLASSIFIER: "CalibratedClassifierCV",
        Role.PROBABILITY_METRIC: "calibration_curve",
    },
    "sklearn.multiclass": {
        Role.CLASSIFIER: "OneVsOneClassifier OneVsRestClassifier OutputCodeClassifier",
    },
    "sklearn.multioutput": {
        Role.CLASSIFIER: "MultiOutputClassifier",
        Role.MODEL: "ClassifierChain",
        Role.REGRESSOR: "MultiOutputRegressor RegressorChain",
    },
    "sklearn.semi_supervised": {
        Role.CLASSIFIER: "LabelPropagation LabelSpreading SelfTrainingClassifier",
    },
    "sklearn.pipeline": {
        Role.PIPELINE: "Pipeline make_pipeline",
        Role.UNION: "FeatureUnion make_union",
    },
    "sklearn.compose": {
        Role.UNION: "ColumnTransformer make_column_transformer",
        Role.REGRESSOR: "TransformedTargetRegressor",
    },
    "sklearn.model_selection": {
        Role.SEARCH: "GridSearchCV HalvingGridSearchCV HalvingRandomSearchCV RandomizedSearchCV",
        Role.CLASSIFIER: "FixedThresholdClassifier TunedThresholdClassifierCV",
        Role.RANDOM_SPLITTER: """
            KFold LeaveOneOut LeavePOut RepeatedKFold RepeatedStratifiedKFold ShuffleSplit
            StratifiedKFold StratifiedShuffleSplit train_test_split
        """,
        Role.TIME_SPLITTER: "TimeSeriesSplit",
        Role.GROUP_SPLITTER: """
            GroupKFold GroupShuffleSplit LeaveOneGroupOut LeavePGroupsOut StratifiedGroupKFold
        """,
        Role.SPLITTER: "PredefinedSplit",
    },
    "sklearn.metrics": {
        Role.ACCURACY_METRIC: "accuracy_score zero_one_loss",
        Role.LABEL_METRIC: """
            balanced_accuracy_score class_likelihood_ratios classification_report
            cohen_kappa_score confusion_matrix f1_score fbeta_score hamming_loss hinge_loss
            jaccard_score matthews_corrcoef multilabel_confusion_matrix
            precision_recall_fscore_support precision_score recall_score top_k_accuracy_score
        """,
        Role.ROC_METRIC: "confusion_matrix_at_thresholds det_curve metric_at_thresholds "
        "roc_auc_score roc_curve",
        Role.PRECISION_RECALL_METRIC: "average_precision_score precision_recall_curve",
        Role.PROBABILITY_METRIC: "brier_score_loss d2_brier_score d2_log_loss_score log_loss",
        Role.REGRESSION_METRIC: """
            coverage_error d2_absolute_error_score d2_pinball_score d2_tweedie_score dcg_score
            explained_variance_score label_ranking_average_precision_score label_ranking_loss
            max_error mean_absolute_error mean_absolute_percentage_error mean_gamma_deviance
            mean_pinball_loss mean_poisson_deviance mean_squared_error mean_squared_log_error
            mean_tweedie_deviance median_absolute_error ndcg_score r2_score
            root_mean_squared_error root_mean_squared_log_error
        """,
    },
}

SPEC = LibrarySpec(
    "sklearn",
    roles=ROLES,
    fitting_methods="fit partial_fit fit_transform fit_predict fit_resample",
    estimator_bases="BaseEstimator Mixin",
    exhaustive="sklearn",
    variants={
        "RobustScaler": (Role.STATELESS, {"with_centering": (False,), "with_scaling": (False,)}),
        "StandardScaler": (Role.STATELESS, {"with_mean": (False,), "with_std": (False,)}),
        "TfidfTransformer": (Role.STATELESS, {"use_idf": (False,)}),
    },
    renamed={"cuml": "sklearn"},
    class_suffixes={
        "Classifier": Role.CLASSIFIER,
        "Regressor": Role.REGRESSOR,
        "Scaler": Role.TRANSFORMER,
        "Imputer": Role.IMPUTER,
        "SearchCV": Role.SEARCH,
    },
    verbs={"fits": "fit fit_transform partial_fit", "judges": r"predict\w* score"},
    triggers=(
        r"fit(?:(?<=\.fit)\w* ?\(|_transform|_generator|(?<=partial_fit))",
        r"plit(?:(?<=_test_split)|(?<=ShuffleSplit)|(?<=SeriesSplit)|(?<=random_split)|(?<=randomSplit))",
        r"learn(?:(?<=sklearn)|(?<=\.learn)\w*\()",
        r"train(?<!\wtrain)\w*\(",
        "KFold",
        "cross_val",
        r"_score\(",
    ),
    well_known={
        "*": "sklearn.*",
        "metrics": "sklearn.metrics",
        "preprocessing": "sklearn.preprocessing",
        "model_selection": "sklearn.model_selection",
        "clone": "sklearn.base.clone",
    },
    runtime_hooks={
        "sklearn.base": {
            "save": "BaseEstimator.__getstate__",
            "restore": "BaseEstimator.__setstate__",
        },
        "sklearn.model_selection": {
            "split": "train_test_split",
            "cross_validate": "cross_validate cross_val_score cross_val_predict",
            "unfollowed": "learning_curve validation_curve permutation_test_score",
        },
        "sklearn.inspection": {"permute": "permutation_importance", "opaque": "partial_dependence"},
        "sklearn.datasets": {"prepared": "load_diabetes"},
        "sklearn.calibration": {"metric": "calibration_curve"},
        "sklearn.utils": {"draw": "resample", "opaque": "shuffle"},
        "sklearn.metrics": {},
        "sklearn.preprocessing": {},
        "sklearn.feature_selection": {},
    },
)
