"""Keras and PyTorch."""

from leakguard.model.roles import Role

TABLE = {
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
    "torch.nn": {
        Role.NETWORK: "Linear Module Sequential",
    },
    "skorch": {
        Role.CLASSIFIER: "NeuralNetBinaryClassifier NeuralNetClassifier",
        Role.REGRESSOR: "NeuralNetRegressor",
    },
    "pytorch_tabnet.tab_model": {
        Role.CLASSIFIER: "TabNetClassifier",
        Role.REGRESSOR: "TabNetRegressor",
    },
}
