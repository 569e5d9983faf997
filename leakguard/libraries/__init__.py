"""What leakguard knows about libraries: one file or folder each, with one `LibrarySpec`."""

from __future__ import annotations

import os
from functools import cache, partial
from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from leakguard.interpreter.role_index import RoleIndex
    from leakguard.interpreter.spec import LibrarySpec
    from leakguard.model.roles import Role

# Where an object's library is not known, the first of these that has a method gives its meaning.
_LIBRARIES = """
    python settings pandas polars numpy sklearn imblearn boosting category_encoders feature_engine
    keras torch lightning huggingface media statsmodels optimizers kedro mlflow marimo sql spark
    prophet darts sktime nixtla skforecast pycaret autogluon h2o others
"""


@cache
def descriptions() -> tuple[LibrarySpec, ...]:
    """The specs without their handlers, which would take the interpreter to import."""
    return tuple(import_module(f"{__name__}.{name}").SPEC for name in _LIBRARIES.split())


@cache
def specs() -> tuple[LibrarySpec, ...]:
    """The specs with their handlers, but for those that are imported on first use."""
    for name, spec in zip(_LIBRARIES.split(), descriptions(), strict=True):
        spec.load_handlers = partial(_import_handlers, name)
        if not spec.loaded_for:
            spec.load_handlers()
    return descriptions()


def _import_handlers(name: str) -> None:
    for folder in getattr(import_module(f"{__name__}.{name}"), "__path__", ()):
        for file in sorted(os.listdir(folder)):
            if file.endswith(".py") and not file.startswith(("_", ".")):
                import_module(f"{__name__}.{name}.{file.removesuffix('.py')}")


@cache
def _roles() -> RoleIndex:
    from leakguard.interpreter.role_index import RoleIndex

    return RoleIndex(descriptions())


def public_names() -> dict[str, Role]:
    """Every name that has a role, under the module that exports it."""
    return _roles().public_names


def role_of(dotted: str) -> Role | None:
    return _roles().role(dotted)


def runtime_hooks() -> dict[str, dict[str, str]]:
    """By module, then by action, the functions that the runtime checker watches."""
    return {
        module: dict(actions)
        for spec in descriptions()
        for module, actions in spec.runtime_hooks.items()
    }
