"""PyTorch Lightning."""

from leakguard.interpreter.spec import LibrarySpec
from leakguard.model.roles import Role

SPEC = LibrarySpec(
    "lightning",
    verbs={"reads": "load_from_checkpoint"},
    roles={"lightning": {Role.NETWORK: "LightningModule"}},
    renamed={"pytorch_lightning": "lightning"},
    extends="torch sklearn",
    loaded_for="lightning pytorch_lightning",
    distinctive="load_from_checkpoint",
)
