"""Copies of the pipeline that each commit one fault. Nothing here is an example to follow."""

import importlib
import importlib.util
import shutil
import sys
import uuid
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from .catalogue import MUTANTS
from .edits import Edit, Mutant

__all__ = ["MUTANTS", "Edit", "Mutant", "import_copy", "write_copy"]

PIPELINE = Path(__file__).parent.parent
DECLARATIONS = '[data]\nhorizon = "60d"\n'


def write_copy(folder: Path, edits: Iterable[Edit] = ()) -> Path:
    """Make `folder` a project that holds the edited pipeline, and return the package's path."""
    package = folder / PIPELINE.name
    shutil.copytree(PIPELINE, package, ignore=shutil.ignore_patterns("mutants", "__pycache__"))
    (folder / "leakguard.toml").write_text(DECLARATIONS, encoding="utf-8")
    for edit in edits:
        path = package / edit.file
        source = path.read_text(encoding="utf-8")
        if (count := source.count(edit.old)) != 1:
            raise ValueError(f"{edit.file} holds {edit.old!r} {count} times; the edit needs one")
        path.write_text(source.replace(edit.old, edit.new), encoding="utf-8")
    return package


def import_copy(package: Path, module: str = "__main__") -> ModuleType:
    """Import one of a copy's modules, under a package name that no other copy has."""
    spec = importlib.util.spec_from_file_location(
        f"pipeline_{uuid.uuid4().hex}", package / "__init__.py"
    )
    assert spec is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    return importlib.import_module(f"{spec.name}.{module}")
