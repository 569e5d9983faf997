"""Which library calls are watched, and how the outermost ones reach the watchers."""

from __future__ import annotations

import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import FunctionType, ModuleType
from typing import Any, Protocol

from leakguard.libraries import public_names, runtime_hooks
from leakguard.model.roles import Role
from leakguard.runtime.instrument.calls import Action, Fold, WatchedCall, Watching
from leakguard.runtime.instrument.patching import Patches
from leakguard.runtime.sites import Caller, find_caller, is_users

_METHODS = {
    Action.FIT: "fit partial_fit fit_transform fit_predict",
    Action.APPLY: "transform predict predict_proba predict_log_proba decision_function",
    Action.SCORE: "score",
    Action.RESAMPLE: "fit_resample",
}
_BY_ROLE = {Role.TRANSFORMER: Action.TRANSFORM, Role.SELECTOR: Action.RANK}


class Watcher(Protocol):
    def watch(self, call: WatchedCall) -> Watching:
        """Never raises."""

    def forget(self, estimator: object) -> None:
        """The estimator is being refitted as a part of something else."""


class _HookThread(threading.local):
    depth = 0
    outermost: WatchedCall | None = None


_thread = _HookThread()
_lock = threading.RLock()
_watchers: list[Watcher] = []
_patches = Patches()


def attach(watcher: Watcher) -> None:
    with _lock:
        _watchers.append(watcher)
        if len(_watchers) == 1:
            _patches.on_import(runtime_hooks(), _divert_module)


def detach(watcher: Watcher) -> None:
    with _lock:
        _watchers.remove(watcher)
        if not _watchers:
            _patches.undo()


class unwatched:
    """Ignores the calls made inside, which are the library's or ours."""

    def __enter__(self) -> None:
        _thread.depth += 1

    def __exit__(self, *_: object) -> None:
        _thread.depth -= 1


def _divert_module(module: ModuleType) -> None:
    """Divert the functions that the library's spec lists, and those that have a role."""
    for action, paths in runtime_hooks()[module.__name__].items():
        for path in paths.split():
            found: Any = module
            for name in path.split("."):
                found = getattr(found, name, None)
            _divert(found, Action[action.upper()], name, module.__name__)
    for name, value in list(vars(module).items()):
        if isinstance(value, FunctionType):
            role = public_names().get(f"{module.__name__}.{name}")
            if module.__name__.endswith(".metrics"):
                if "y_true" in inspect.signature(value).parameters or role:
                    _divert(value, Action.METRIC, name, module.__name__)
            elif role in _BY_ROLE:
                _divert(value, _BY_ROLE[role], name, module.__name__)
    if module.__name__ == "sklearn.base":
        for base in ("BaseEstimator", "TransformerMixin", "ClassifierMixin", "RegressorMixin"):
            _patches.on_subclass(getattr(module, base), _divert_estimator)
    elif module.__name__ == "sklearn.model_selection":
        for base in ("BaseCrossValidator", "BaseShuffleSplit", "RepeatedKFold"):
            _patches.on_subclass(getattr(module, base), _divert_splitter)


def _divert(function: object, action: Action, name: str, module: str = "") -> None:
    detour = {Action.FOLDS: _folds, Action.NARROW: _narrow}.get(action, _detour)
    _patches.divert(function, partial(detour, action, name, module))


def _divert_estimator(cls: type) -> None:
    for action, names in _METHODS.items():
        for name in names.split():
            _divert(_function_of(cls, name), action, name)
    _divert(_function_of(cls, "feature_importances_"), Action.RANK, "feature_importances_")


def _divert_splitter(cls: type) -> None:
    _divert(_function_of(cls, "split"), Action.FOLDS, "split")


def _function_of(cls: type, name: str) -> object:
    """The plain function behind a method, a property or a descriptor such as `available_if`."""
    found = next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)
    if isinstance(found, property):
        return found.fget
    return found if isinstance(found, FunctionType) else getattr(found, "__wrapped__", None)


def _divert_own_classes(call: WatchedCall) -> None:
    """Estimators and splitters that inherit from nothing can be found only where they are used."""
    splitter = call.kwargs.get("cv") or getattr(call.argument(0), "__dict__", {}).get("cv")
    if splitter is not None:
        _divert_splitter(type(splitter))
    for cls in call.caller.global_values():
        if issubclass(type(cls), type) and _is_own_estimator(cls):
            _divert_estimator(cls)


def _is_own_estimator(cls: type) -> bool:
    """True for a user's estimator, but not for a wrapper whose `fit` calls another `fit`."""
    fit = vars(cls).get("fit")
    return (
        isinstance(fit, FunctionType)
        and is_users(fit.__code__.co_filename)
        and fit.__code__.co_varnames[1:2] == ("X",)
        and {"fit", "fit_transform"}.isdisjoint(fit.__code__.co_names)
    )


def _detour(
    action: Action,
    name: str,
    module: str,
    original: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    __tracebackhide__ = True
    outermost = _thread.outermost if _thread.depth == 1 else None
    # `cross_val_score` leaves its folds to `cross_validate`, and a search to its base class.
    if outermost and outermost.action is action and _continues(outermost, args):
        return original(*args, **kwargs)
    caller = None if _thread.depth else find_caller()
    if caller is None:
        if action is Action.FIT and args:
            for watcher in _watchers:
                watcher.forget(args[0])
        with unwatched():
            return original(*args, **kwargs)
    call = WatchedCall(action, name, args, kwargs, caller, module)
    if action in (Action.FIT, Action.SPLIT, Action.CROSS_VALIDATE):
        with _lock, suppress(Exception):  # an odd `cv` is for the library to refuse
            _divert_own_classes(call)
    watching = _begin(call)
    if call.see_through:
        return original(*args, **kwargs)
    _thread.outermost = call
    try:
        with unwatched():
            call.result = original(*args, **kwargs)
    finally:
        _thread.outermost = None
    _advance(watching)
    return call.result


def _continues(call: WatchedCall, args: tuple[Any, ...]) -> bool:
    same_object = bool(args) and args[0] is call.argument(0)
    return call.action is Action.CROSS_VALIDATE or (call.action is Action.FIT and same_object)


def _narrow(
    action: Action,
    name: str,
    module: str,
    original: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    """Indexing is hot, so only a direct call counts, and the stack is not walked."""
    __tracebackhide__ = True
    direct = sys._getframe(2).f_back  # past the target and the trampoline
    if not _thread.depth and direct and is_users(direct.f_code.co_filename):
        _begin(WatchedCall(action, name, args, kwargs, Caller((direct,)), module))
    return original(*args, **kwargs)


def _folds(
    action: Action,
    name: str,
    module: str,
    original: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    __tracebackhide__ = True
    call = _thread.outermost if _thread.depth == 1 else None
    if not _thread.depth and (caller := find_caller()):
        call = WatchedCall(action, name, args, kwargs, caller, module)
        _begin(call)
    with unwatched():
        folds = original(*args, **kwargs)
    if not (call and inspect.isgenerator(folds)):
        return folds
    return _passed_on(folds, args[0], call.on_fold)


def _passed_on(
    folds: Iterator[Any], splitter: object, listeners: list[Callable[[Fold], None]]
) -> Iterator[Any]:
    __tracebackhide__ = True
    while True:
        # Workers' threads draw folds too, and one splitter may be built on another.
        outermost, _thread.outermost = _thread.outermost, None
        try:
            with unwatched():
                fold = next(folds, None)
                if fold is None:
                    return
                with _lock:
                    for listener in listeners if len(fold) == 2 else ():
                        listener(Fold(splitter, *fold))
        finally:
            _thread.outermost = outermost
        yield fold


def _begin(call: WatchedCall) -> list[Watching]:
    watching = [watcher.watch(call) for watcher in _watchers]
    _advance(watching)
    return watching


def _advance(watching: list[Watching]) -> None:
    with _lock, unwatched():
        for steps in watching:
            next(steps, None)
