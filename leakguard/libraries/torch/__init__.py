"""PyTorch, and the estimators that wrap it."""

from leakguard.interpreter.spec import LibrarySpec
from leakguard.model.roles import Role

ROLES = {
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

SPEC = LibrarySpec(
    "torch",
    roles=ROLES,
    extends="sklearn keras",
    triggers=(r"backward\(",),
    well_known={"torch": "torch", "nn": "torch.nn"},
    too_common="Module Linear",
)
