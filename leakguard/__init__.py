"""Find data leakage and misleading evaluation in machine-learning code."""

# pytest imports this file in every run, so it imports nothing, not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from leakguard.config.settings import UsageError
    from leakguard.frontends.api import Session, check
    from leakguard.frontends.audit import audit
    from leakguard.model.findings import Finding
    from leakguard.model.version import __version__ as __version__
    from leakguard.project.execution.pool import Cancelled
    from leakguard.runtime import LeakageError, guard, unguard

__all__ = [
    "Cancelled",
    "Finding",
    "LeakageError",
    "Session",
    "UsageError",
    "audit",
    "check",
    "guard",
    "unguard",
]

_HOMES = {
    "__version__": "model.version",
    "load_ipython_extension": "frontends.ipython.extension",
    "unload_ipython_extension": "frontends.ipython.extension",
    "check": "frontends.api",
    "Session": "frontends.api",
    "Cancelled": "project.execution.pool",
    "UsageError": "config.settings",
    "Finding": "model.findings",
    "LeakageError": "runtime",
    "audit": "frontends.audit",
    "guard": "runtime",
    "unguard": "runtime",
}

if not TYPE_CHECKING:  # a type checker would take every misspelt name for one of these

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
