"""Finds the file that an import names, without running anything."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterator

from leakguard.syntax.document import SUFFIXES

# A folder or a script that is named after one of these does not stand for it.
LIBRARIES = frozenset({
    "numpy", "pandas", "scipy", "sklearn", "polars", "imblearn", "category_encoders",
    "feature_engine", "xgboost", "lightgbm", "catboost", "statsmodels", "keras", "tensorflow",
    "torch", "torchvision", "matplotlib", "seaborn", "plotly", "optuna", "joblib", "yaml", "mlflow",
    "kedro", "pytest", "leakguard",
})  # fmt: skip
_STANDARD = sys.stdlib_module_names
_PATH = "__leakguard_path_"


class Layout:
    """`lookup(folder, name)` gives the module, package or folder of that name, or nothing."""

    def __init__(self, root: str, src: tuple[str, ...], lookup: Callable[[str, str], str]) -> None:
        self._root = root
        self._src = src
        self._lookup = lookup

    def find(self, dotted: str, level: int, importer: str, added: tuple[str, ...]) -> str | None:
        """`added` holds the folders that the importer puts on `sys.path`, as it spells them."""
        names = dotted.split(".") if dotted else []
        folder = importer.rpartition(os.sep)[0] or os.sep
        if dotted.startswith(_PATH):
            return self._file(dotted.removeprefix(_PATH), folder)
        if level:
            for _ in range(level - 1):
                folder = os.path.dirname(folder)
            if not is_inside(folder, self._root):
                return None
            return self._below(folder, names) if names else self._package(folder)
        if not names or names[0] in LIBRARIES:
            return None
        if names[0] in _STANDARD:  # only a script's own folder comes before the standard library
            bases = [] if self._lookup(folder, "__init__") else [folder]
        else:
            bases = list(self._import_roots(folder, added))
        namespace = None
        for base in bases:
            found = self._below(base, names)
            if found and (found != importer or len(names) > 1):  # `import shap` in shap.py
                if found.endswith(".py"):
                    return found
                namespace = namespace or found
        return None if names[0] in _STANDARD else namespace

    def _import_roots(self, folder: str, added: tuple[str, ...]) -> Iterator[str]:
        ancestors = [folder]
        while ancestors[-1] != self._root and is_inside(ancestors[-1], self._root):
            ancestors.append(os.path.dirname(ancestors[-1]))
        if not self._lookup(folder, "__init__"):
            yield folder
        for path in added:
            for ancestor in ancestors:
                if is_inside(candidate := os.path.normpath(f"{ancestor}/{path}"), self._root):
                    yield candidate
        yield from self._src
        for ancestor in ancestors:
            if not self._lookup(ancestor, "__init__"):
                yield ancestor
        for ancestor in ancestors:
            yield ancestor  # a module of a package may be run as a script
            yield os.path.join(ancestor, "src")

    def _file(self, encoded: str, folder: str) -> str | None:
        spelled = bytes.fromhex(encoded).decode(errors="replace").replace("\\", "/")
        for base in (folder, self._root):
            parent, name = os.path.split(os.path.normpath(os.path.join(base, spelled)))
            for file in (name,) if name.endswith(SUFFIXES) else (name + it for it in SUFFIXES):
                if is_inside(parent, self._root) and (found := self._lookup(parent, file)):
                    return found
        return None

    def _package(self, folder: str) -> str:
        return self._lookup(folder, "__init__") or folder

    def _below(self, folder: str, names: list[str]) -> str | None:
        found = ""
        for name in names:
            if not (found := self._lookup(folder, name)):
                return None
            folder = os.path.join(folder, name)
        return found


def name_of_path(path: str) -> str:
    """A module name that stands for a file's path, which need be no identifier."""
    return _PATH + path.encode(errors="replace").hex()


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def added_paths(code: str) -> tuple[str, ...]:
    """The folders that are put on `sys.path`, by the strings on those lines."""
    if "sys.path" not in code:
        return ()
    calls = re.findall(r"sys\.path\.(?:append|insert|extend)\((.*)", code)
    paths = ("/".join(re.findall(r"""["']([^"'\0]*)["']""", call)) for call in calls)
    return tuple(path.replace("\\", "/") for path in paths if path)
