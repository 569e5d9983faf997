"""Keras, alone or within TensorFlow."""

from leakguard.interpreter.spec import LibrarySpec
from leakguard.model.roles import Role

ROLES = {
    "keras": {
        Role.NETWORK: "Model Sequential",
    },
    "keras.preprocessing.text": {
        Role.TRANSFORMER: "Tokenizer",
    },
    "keras.layers": {
        Role.TRANSFORMER: "Discretization Normalization TextVectorization",
    },
    "keras.wrappers.scikit_learn": {
        Role.CLASSIFIER: "KerasClassifier",
        Role.REGRESSOR: "KerasRegressor",
    },
    "scikeras.wrappers": {
        Role.CLASSIFIER: "KerasClassifier",
        Role.REGRESSOR: "KerasRegressor",
    },
}

SPEC = LibrarySpec(
    "keras",
    verbs={"judges": "evaluate", "reads": "load_weights", "writes": "save_weights ModelCheckpoint"},
    roles=ROLES,
    packages="tensorflow tf_keras scikeras",
    renamed={"tensorflow": "keras", "tf_keras": "keras"},
    extends="sklearn torch xgboost",
    signatures={
        "keras.utils.image_dataset_from_directory": "directory labels label_mode class_names "
        "color_mode batch_size image_size shuffle seed validation_split subset",
    },
    well_known={"keras": "keras", "tf": "tensorflow"},
    too_common="Model",
)
