"""sktime."""

from leakguard.interpreter.spec import LibrarySpec
from leakguard.model.roles import Role

SPEC = LibrarySpec(
    "sktime",
    loaded_for="sktime",
    roles={"sktime.split": {Role.TIME_SPLITTER: "temporal_train_test_split"}},
    triggers=("sktime",),
)
