"""MLflow."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec(
    "mlflow",
    silent="mlflow",
)
