"""`guard`: an estimator that checks its own fits and scorings.

The guard is a subclass, made on the fly, that shares the estimator's attributes. Parameters, tags,
metadata routing and all else are then the estimator's own, with nothing to delegate.
"""

from __future__ import annotations

import copy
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
from leakguard.model.display.diagnostics import render_findings
from leakguard.runtime import sklearn_internals
from leakguard.runtime.auditing import callers_folder, result_of
from leakguard.runtime.errors import LeakageError, LeakageWarning
from leakguard.runtime.instrument import hooks
from leakguard.runtime.instrument.calls import Action, WatchedCall
from leakguard.runtime.sites import Caller, CallSite, find_caller, stack

if TYPE_CHECKING:
    from leakguard.runtime.events.state import RuntimeState

_Estimator = TypeVar("_Estimator")
_FITS = ("fit", "partial_fit")
_PREDICTIONS = ("predict", "predict_proba", "predict_log_proba", "decision_function")
_NOWHERE = CallSite("<unknown>", 1, 1, 0, None)
# The modules that pickle an object for a worker or a copy, rather than for storage.
_SENDERS = (
    "copy",
    "multiprocessing.reduction",
    "joblib.pool",
    "joblib.externals.loky.backend.reduction",
)


class _Options(NamedTuple):
    """Stored in pickles, so its name, its fields and the classes of their values must stay."""

    groups: str | None
    time: str | None
    on_leak: str
    selection: RuleSelection
    folder: str  # of the configuration; empty once it was stored
    site: CallSite


class _Watch(NamedTuple):
    """A guard's state, kept outside the estimator so that no pickle or copy holds its rows."""

    owner: weakref.ref[Any]
    state: RuntimeState
    configuration: Configuration
    trained: list[object]  # keeps the training table alive


class _GuardThread(threading.local):
    inside = False


_thread = _GuardThread()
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
    site = caller.site if caller else _NOWHERE
    options = _Options(groups, time, on_leak, selection, callers_folder(), site)
    _configuration(options).settings_for(options.folder)  # bad configuration is refused now
    cls = type(estimator)
    guarded: _Estimator = _new(vars(cls).get("_leakguard_base", cls), options)
    guarded.__dict__ = estimator.__dict__
    return guarded


def unguard(model: _Estimator) -> _Estimator:
    """A deep copy in which every guard, at any depth, is the plain estimator with the same state.

    Its pickle loads without leakguard, and exporters that go by the exact class accept it.
    """
    copies: dict[int, Any] = {}
    plain = copy.deepcopy(model, copies)
    for part in (plain, *copies.values()):
        if base := vars(type(part)).get("_leakguard_base"):
            part.__class__ = base
    return plain


def _portable(options: _Options) -> _Options:
    """A stored model must not reveal its author's paths. A worker needs them for its findings."""
    if any(frame.f_globals.get("__name__") in _SENDERS for frame in stack()):
        return options
    return options._replace(folder="", site=_NOWHERE)


def _new(base: Any, options: _Options) -> Any:
    """Pickles call this by name."""
    return base.__new__(_guarded_class(base, options))


@cache
def _guarded_class(base: Any, options: _Options) -> type:
    def __reduce_ex__(self: object, protocol: int) -> tuple[Any, ...]:
        make, arguments, *rest = base.__reduce_ex__(self, max(protocol, 2))
        plain = make is copyreg.__newobj__  # type: ignore[attr-defined]
        return (_new, (base, _portable(options)), *rest) if plain else (make, arguments, *rest)

    names = (*_FITS, *_PREDICTIONS, "score")
    namespace: dict[str, Any] = {
        n: _CheckedMethod(base, n, options) for n in names if hasattr(base, n)
    }
    namespace.update(
        __reduce_ex__=__reduce_ex__,
        __module__=base.__module__,
        __qualname__=base.__qualname__,
        __doc__=base.__doc__,
        _leakguard_base=base,
    )
    cls: type = type(base)(base.__name__, (base,), namespace)
    return cls


class _CheckedMethod:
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
    from leakguard.runtime.events.recorder import record

    watch = _watch_for(estimator, call, options)
    if watch is None:
        result = method(*args, **kwargs)
        if name == "score":
            message = (
                "This score was not checked: the guard did not see the fit, as after unpickling."
            )
            warnings.warn(message, LeakageWarning, stacklevel=3)
        return result
    steps = record(watch.state, call)
    with hooks.unwatched():
        next(steps, None)
    if call.action is Action.FIT:
        watch.trained[:] = watch.state.recording.tables[-1:]
        _require_columns(watch, options)
        if watch.state.recording.unsupported:  # its scorings may never be seen
            _judge(watch, options)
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
) -> WatchedCall | None:
    """None for a plain prediction. A named scorer calls `predict`, never `score`."""
    scoring = None if name in _FITS else sklearn_internals.find_scorer_call(stack())
    if name in _PREDICTIONS and not scoring:
        return None
    caller = find_caller() or Caller((), options.site)
    action = Action.FIT if name in _FITS else Action.SCORE
    call = WatchedCall(action, name, (estimator, *args), kwargs, caller)
    call.of_fold = bool(scoring and scoring.of_fold)
    if scoring and name in _PREDICTIONS:
        call.args = (estimator, call.features, scoring.labels)
        call.scorers = scoring.scorers
    return call


def _watch_for(estimator: object, call: WatchedCall, options: _Options) -> _Watch | None:
    from leakguard.runtime.estimators import continues_training
    from leakguard.runtime.events.state import RuntimeState

    key = id(estimator)
    watch = _watches.get(key)
    if call.action is Action.SCORE or (watch and continues_training(estimator, call.name)):
        return watch
    configuration = _configuration(options)
    settings = configuration.settings_for(options.folder or callers_folder())
    declared = settings.data
    declared = declared._replace(
        groups=frozenset([options.groups]) if options.groups else declared.groups,
        time=frozenset([options.time]) if options.time else declared.time,
    )
    state = RuntimeState(settings._replace(data=declared), guarding=True)
    owner = weakref.ref(estimator, lambda _, watches=_watches: watches.pop(key, None))  # type: ignore[misc]
    _watches[key] = _Watch(owner, state, configuration, [])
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
    state = watch.state
    outcome = result_of(
        [state.recording], state.settings.codes, watch.configuration, with_trails=False
    )
    # One call that could not be checked only warns. A guard that may see no scoring must stop.
    tolerated = None if state.recording.unsupported else "LG001"
    leaks = [f for f in outcome.findings if not f.provisional and f.code != tolerated]
    if leaks and options.on_leak == "raise":
        raise LeakageError(leaks)
    for finding in outcome.findings:
        warnings.warn(render_findings([finding]).rstrip(), LeakageWarning, stacklevel=4)
    for note in outcome.notes:
        warnings.warn(note, LeakageWarning, stacklevel=4)
