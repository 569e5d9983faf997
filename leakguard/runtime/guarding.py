"""`guard`: an estimator that checks its own fits and scorings.

The guard is a subclass, made on the fly, that shares the estimator's attributes. Parameters, tags,
metadata routing and all else are then the estimator's own, with nothing to delegate.
"""

from __future__ import annotations

import copyreg
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable
from functools import cache, wraps
from types import MethodType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from leakguard.config.lookup import Configuration
from leakguard.config.selection import parse_selection
from leakguard.config.settings import RuleSelection
from leakguard.report import render
from leakguard.runtime import hooks
from leakguard.runtime.auditing import callers_folder, outcome_of
from leakguard.runtime.calls import Action, Call
from leakguard.runtime.errors import LeakageError, LeakageWarning
from leakguard.runtime.sites import Caller, Site, find_caller, stack

if TYPE_CHECKING:
    from leakguard.runtime.memory import Memory

_Estimator = TypeVar("_Estimator")
_FITS = ("fit", "partial_fit")
_PREDICTIONS = ("predict", "predict_proba", "predict_log_proba", "decision_function")
# Where scikit-learn scores an estimator, and the variables with the labels and the scorers.
_SCORING_FRAMES = {
    ("sklearn.metrics._scorer", "_score"): ("y_true", "self"),
    ("sklearn.model_selection._validation", "_score"): ("y_test", "scorer"),
}


class _Options(NamedTuple):
    groups: str | None
    time: str | None
    on_leak: str
    selection: RuleSelection
    folder: str
    site: Site


class _Watch(NamedTuple):
    """What a guard knows. It is kept apart, so that no pickle or copy holds training rows."""

    owner: weakref.ref[Any]
    memory: Memory
    configuration: Configuration
    trained: list[object]  # keeps the training table alive


class _Thread(threading.local):
    inside = False


_thread = _Thread()
_watches: dict[int, _Watch] = {}


def guard(
    estimator: _Estimator,
    *,
    groups: str | None = None,
    time: str | None = None,
    on_leak: Literal["raise", "warn"] = "raise",
    select: Iterable[str] | None = None,
    extend_select: Iterable[str] = (),
    ignore: Iterable[str] = (),
) -> _Estimator:
    """The same pipeline or estimator, which raises `LeakageError` rather than give a leaky score.

    `groups` and `time` name the columns of `X` that hold each row's entity and time. The other
    options are those of `leakguard check`.
    """
    if isinstance(estimator, type) or not (
        hasattr(estimator, "fit") and hasattr(estimator, "__dict__")
    ):
        raise TypeError(f"guard needs an estimator with a `fit` method, not {estimator!r}")
    if on_leak not in ("raise", "warn"):
        raise ValueError(f'on_leak must be "raise" or "warn", not {on_leak!r}')
    for option, column in (("groups", groups), ("time", time)):
        if not isinstance(column, str | None):
            raise TypeError(f"`{option}` must be the name of a column, not {type(column).__name__}")
    both = ["LG507"] if groups and time and select is None else []
    extended = [extend_select] if isinstance(extend_select, str) else extend_select
    selection = parse_selection(select, [*extended, *both], ignore)
    caller = find_caller()
    site = caller.site if caller else Site("<unknown>", 1, 1, 0, None)
    options = _Options(groups, time, on_leak, selection, callers_folder(), site)
    _configuration(options).settings_for(options.folder)  # bad configuration is refused now
    cls = type(estimator)
    guarded: _Estimator = _new(vars(cls).get("_leakguard_base", cls), options)
    guarded.__dict__ = estimator.__dict__
    return guarded


def _new(base: Any, options: _Options) -> Any:
    return base.__new__(_guarded_class(base, options))


@cache
def _guarded_class(base: Any, options: _Options) -> type:
    def __reduce_ex__(self: object, protocol: int) -> tuple[Any, ...]:
        make, arguments, *rest = base.__reduce_ex__(self, max(protocol, 2))
        plain = make is copyreg.__newobj__  # type: ignore[attr-defined]
        return (_new, (base, options), *rest) if plain else (make, arguments, *rest)

    names = (*_FITS, *_PREDICTIONS, "score")
    namespace: dict[str, Any] = {n: _Checked(base, n, options) for n in names if hasattr(base, n)}
    namespace.update(
        __reduce_ex__=__reduce_ex__,
        __module__=base.__module__,
        __qualname__=base.__qualname__,
        __doc__=base.__doc__,
        _leakguard_base=base,
    )
    cls: type = type(base)(base.__name__, (base,), namespace)
    return cls


class _Checked:
    """A method of the base class, which is there exactly when the base class offers it."""

    def __init__(self, base: type, name: str, options: _Options) -> None:
        self._name = name

        @wraps(getattr(base, name))
        def checked(estimator: Any, /, *args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            return _call(estimator, name, options, self._inherited(estimator), args, kwargs)

        self._function = checked

    def __set_name__(self, owner: type, name: str) -> None:
        self._owner = owner

    def __get__(self, estimator: object, owner: type | None = None) -> Any:
        if estimator is None:
            return self._function
        self._inherited(estimator)
        return MethodType(self._function, estimator)

    def _inherited(self, estimator: Any) -> Any:
        return getattr(super(self._owner, estimator), self._name)


def _call(
    estimator: object,
    name: str,
    options: _Options,
    method: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    __tracebackhide__ = True
    call = None if _thread.inside else _as_call(estimator, name, options, args, kwargs)
    if call is None:
        return method(*args, **kwargs)
    from leakguard.runtime.recorder import record

    watch = _watch_for(estimator, call, options)
    if watch is None:
        result = method(*args, **kwargs)
        if name == "score":
            message = (
                "This score was not checked: the guard did not see the fit, as after unpickling."
            )
            warnings.warn(message, LeakageWarning, stacklevel=3)
        return result
    steps = record(watch.memory, call)
    with hooks.unwatched():
        next(steps, None)
    if call.action is Action.FIT:
        watch.trained[:] = watch.memory.journal.tables[-1:]
        _require_columns(watch, options)
    _thread.inside = True
    try:
        call.result = method(*args, **kwargs)
    finally:
        _thread.inside = False
    with hooks.unwatched():
        next(steps, None)
    if call.action is Action.SCORE:
        _judge(watch, options)
    return call.result


def _as_call(
    estimator: object, name: str, options: _Options, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Call | None:
    """None for a plain prediction. A named scorer calls `predict`, never `score`."""
    scoring = [
        (frame.f_locals.get(names[0]), frame.f_locals.get(names[1]))
        for frame in (stack() if name in _PREDICTIONS else ())
        if (
            names := _SCORING_FRAMES.get(
                (frame.f_globals.get("__name__", ""), frame.f_code.co_name)
            )
        )
    ]
    if name in _PREDICTIONS and not scoring:
        return None
    caller = find_caller() or Caller((), options.site)
    action = Action.FIT if name in _FITS else Action.SCORE
    call = Call(action, name, (estimator, *args), kwargs, caller)
    if scoring:
        call.args = (estimator, call.features, scoring[0][0])
        call.scorers = scoring[-1][1]
    return call


def _watch_for(estimator: object, call: Call, options: _Options) -> _Watch | None:
    from leakguard.runtime.estimators import goes_on
    from leakguard.runtime.memory import Memory

    key = id(estimator)
    watch = _watches.get(key)
    if call.action is Action.SCORE or (watch and goes_on(estimator, call.name)):
        return watch
    configuration = _configuration(options)
    settings = configuration.settings_for(options.folder)
    declared = settings.data
    declared = declared._replace(
        groups=frozenset([options.groups]) if options.groups else declared.groups,
        time=frozenset([options.time]) if options.time else declared.time,
    )
    memory = Memory(settings._replace(data=declared), guarding=True)
    owner = weakref.ref(estimator, lambda _, watches=_watches: watches.pop(key, None))  # type: ignore[misc]
    _watches[key] = _Watch(owner, memory, configuration, [])
    return _watches[key]


@cache
def _configuration(options: _Options) -> Configuration:
    return Configuration(options.selection)


def _require_columns(watch: _Watch, options: _Options) -> None:
    context = getattr(watch.trained[0], "context", None) if watch.trained else None
    for option, column in (("groups", options.groups), ("time", options.time)):
        if column and column not in getattr(context, "columns", ()):
            raise ValueError(
                f"guard({option}={column!r}): X has no column or index level of that name. "
                "Keep it in X, and let the pipeline drop it."
            )


def _judge(watch: _Watch, options: _Options) -> None:
    __tracebackhide__ = True
    memory = watch.memory
    outcome = outcome_of([memory.journal], memory.settings.codes, watch.configuration)
    leaks = [f for f in outcome.findings if not f.provisional and f.code != "LG001"]
    if leaks and options.on_leak == "raise":
        raise LeakageError(leaks)
    for finding in outcome.findings:
        warnings.warn(render([finding]).rstrip(), LeakageWarning, stacklevel=4)
