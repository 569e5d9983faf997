"""Keep copies of what each watched call was given, so that it can be made again."""

from __future__ import annotations

import copy
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple, TypeVar

import numpy as np

from leakguard.model.events import Kind, Score, Train
from leakguard.runtime.effects.columns import Snapshot
from leakguard.runtime.effects.limits import RandomStates
from leakguard.runtime.estimators import attributes
from leakguard.runtime.events.records import FitRecord
from leakguard.runtime.events.state import RuntimeState
from leakguard.runtime.fingerprints.hashing import Array, is_frame, library_of, shape_of
from leakguard.runtime.fingerprints.tables import TrackedTable
from leakguard.runtime.instrument.calls import Action, Fold, WatchedCall, Watching
from leakguard.runtime.sites import CallSite, FitSite

MAX_CELLS = 250_000_000  # about 2 GB
_MAX_FRAMES = 24
_next_serial = count().__next__


@dataclass(eq=False, kw_only=True)
class TapeEntry:
    site: CallSite
    serial: int = field(default_factory=_next_serial)


@dataclass(eq=False, kw_only=True)
class TapedFit(TapeEntry):
    estimator: Any  # as it was before the fit
    features: Snapshot
    labels: Any = None
    options: dict[str, Any] = field(default_factory=dict)
    random: RandomStates = field(default_factory=RandomStates.now)
    seconds: float = 0
    record: FitRecord | None = None
    support: Array | None = None  # the columns that a selector keeps


@dataclass(eq=False, kw_only=True)
class TapedOutput(TapeEntry):
    """A `transform`, or a kind of `predict`."""

    fit: TapedFit
    method: str
    features: Snapshot
    output: Any


@dataclass(eq=False, kw_only=True)
class TapedResampling(TapeEntry):
    fit: TapedFit
    result: Snapshot
    labels: Any


@dataclass(eq=False, kw_only=True)
class TapedTable(TapeEntry):
    """A table that was split, or drawn from."""

    features: Snapshot
    drawn: Array | None = None  # the rows that a draw took


@dataclass(eq=False, kw_only=True)
class TapedRanking(TapeEntry):
    features: Snapshot
    name: str
    rank: Callable[[Any, Any], Any] | None  # None for the correlation with the label
    random: RandomStates = field(default_factory=RandomStates.now)


class TapedFold(NamedTuple):
    train: Array
    test: Array
    random: RandomStates


@dataclass(eq=False, kw_only=True)
class TapedFolds(TapeEntry):
    """A cross-validation, or the folds of a search's best candidate."""

    fit: TapedFit
    folds: list[TapedFold]
    trains: list[Train]
    method: str | None = None  # set by `cross_val_predict`
    output: Any = None


@dataclass(eq=False, kw_only=True)
class TapedScore(TapeEntry):
    path: tuple[CallSite, ...]
    events: list[Score]
    result: Any
    function: Any = None  # a metric, with the truth and the output as `arguments`
    arguments: tuple[Any, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    scoring: Any = None  # or what a model or a cross-validation was scored with
    source: TapedOutput | TapedFolds | None = None


_Entry = TypeVar("_Entry", bound=TapeEntry)


class Tape:
    """The calls of a whole run, or of one test or fixture."""

    def __init__(self) -> None:
        self.entries: list[TapeEntry] = []
        self.frames: dict[object, Any] = {}  # that columns were taken from
        self.fits: dict[int, TapedFit] = {}  # by the `id` of their record
        self.cells = 0
        self._snapshots: dict[object, Snapshot] = {}

    @property
    def full(self) -> bool:
        return self.cells > MAX_CELLS

    def copy(self, data: Any) -> Any:
        self.cells += getattr(data, "nnz", 0) or int(np.prod(shape_of(data)))
        return data.clone() if library_of(data) == "polars" else copy.deepcopy(data)

    def snapshot(self, data: Any, table: TrackedTable) -> Snapshot:
        """A loop that passes the same array each time keeps one copy of it."""
        key = id(table), type(data), str(getattr(data, "dtype", ""))
        known = self._snapshots.get(key)
        if known is None or not _same(known.data, data):
            known = self._snapshots[key] = Snapshot(self.copy(data), table)
        return known


class Playback:
    """The tapes that one program or test can refer to."""

    def __init__(self, tapes: list[Tape], state: RuntimeState) -> None:
        self.state = state
        self.frames = [frame for tape in tapes for frame in tape.frames.values()]
        self._entries = sorted((it for t in tapes for it in t.entries), key=lambda it: -it.serial)

    def latest_first(self, kind: type[_Entry]) -> list[_Entry]:
        return [entry for entry in self._entries if isinstance(entry, kind)]

    def snapshots(self) -> list[Snapshot]:
        """Earliest first."""
        inputs = (getattr(entry, "features", None) for entry in self._entries[::-1])
        return list(dict.fromkeys(filter(None, inputs)))


class Taping:
    """Writes one call to the last of the tapes, after the recorder has dealt with it."""

    def __init__(self, tapes: list[Tape], state: RuntimeState, call: WatchedCall) -> None:
        self._tapes, self._tape, self._state, self._call = tapes, tapes[-1], state, call
        self._log = state.recording.log
        self._last_score = self._log.scores[-1].serial if self._log.scores else -1
        self._last_train = self._log.trains[-1].serial if self._log.trains else -1

    def after(self, recorder: Watching) -> Watching:
        handler = _HANDLERS.get(self._call.action)
        steps = handler(self) if handler and not self._tape.full else iter(())
        next(recorder, None)
        with _ignoring_faults():
            next(steps, None)
        yield
        next(recorder, None)
        with _ignoring_faults():
            next(steps, None)

    def fit(self) -> Watching:
        call, estimator = self._call, self._call.args[0]
        if not (fit := self._unfitted(estimator)):
            return
        folds = self._folds()
        started = time.perf_counter()
        yield
        fit.seconds, fit.record = time.perf_counter() - started, self._state.fitted(estimator)
        self._tape.fits[id(fit.record)] = self._add(fit)
        if hasattr(type(estimator), "get_support"):
            fit.support = np.array(estimator.get_support())
        if call.name == "fit_transform":
            self._output(fit, fit.features, call.result)
        if "best_score_" in (found := attributes(estimator)) and folds:
            from sklearn.base import clone

            best = clone(_blank(fit.estimator.estimator)).set_params(
                **clone(found["best_params_"], safe=False)
            )
            inner = TapedFit(site=call.site, estimator=best, features=fit.features)
            inner.labels = fit.labels
            source = TapedFolds(site=call.site, fit=inner, folds=folds, trains=self._trains())
            self._score(found["best_score_"], scoring=found.get("scoring"), source=source)

    def apply(self) -> Watching:
        call = self._call
        record = self._state.fitted(call.args[0])
        fit = self._fit_behind(record)
        stateless = call.name == "transform" and not (record or call.see_through)
        if not (fit or stateless) or not (features := self._see(call.features)):
            return
        yield
        if fit is None:
            fixed = FixedTransformer(copy.deepcopy(call.args[0]).transform)
            fit = TapedFit(site=call.site, estimator=fixed, features=features)
        self._output(fit, features, call.result)

    def function(self) -> Watching:
        """A function such as `scale` is replayed as the transformer that does the same."""
        from sklearn import preprocessing

        call = self._call
        data = call.argument(0, "X", "a", "x")
        if call.name not in _TRANSFORMERS or not (features := self._see(data)):
            return
        if len(shape_of(data)) == 1:
            features = Snapshot(np.array(data).reshape(-1, 1), features.table)
        estimator = getattr(preprocessing, _TRANSFORMERS[call.name])()
        estimator.set_params(**{k: v for k, v in call.kwargs.items() if k in vars(estimator)})
        fit = TapedFit(site=call.site, estimator=estimator, features=features)
        yield
        self._output(fit, features, call.result, "fit_transform")

    def repack(self) -> Watching:
        call = self._call
        yield
        if call.name == "toarray" and (features := self._see(call.args[0])):
            dense = FixedTransformer(lambda matrix: matrix.toarray())
            fit = TapedFit(site=call.site, estimator=dense, features=features)
            self._output(fit, features, call.result, "transform")

    def resample(self) -> Watching:
        call = self._call
        fit = self._unfitted(call.args[0])
        yield
        if fit and (result := self._see(*call.result[:2])):
            labels = self._tape.copy(call.result[1])
            self._add(fit)
            self._add(TapedResampling(site=call.site, fit=fit, result=result, labels=labels))

    def draw(self) -> Watching:
        call, draws = self._call, self._state.recording.draws
        before = draws[-1] if draws else None
        yield
        if draws and (draw := draws[-1]) is not before:
            data = call.argument(0)
            source = self._tape.snapshot(attributes(data).get("obj", data), draw.source)
            self._add(TapedTable(site=call.site, features=source, drawn=draw.drawn.ids()))

    def split(self) -> Watching:
        call = self._call
        for data in call.args if call.action is Action.SPLIT else [call.features]:
            if len(shape_of(data)) == 2 and (features := self._see(data)):
                self._add(TapedTable(site=call.site, features=features))
        yield

    def rank(self) -> Watching:
        call = self._call
        random = RandomStates.now()
        yield
        rank: Callable[[Any, Any], Any] | None = None
        if call.name == "feature_importances_":
            if not (fit := self._fit_behind(self._state.fitted(call.args[0]))):
                return
            data, random = fit.features.data, fit.random
            rank = lambda X, y: copy.deepcopy(fit.estimator).fit(X, y).feature_importances_  # noqa: E731
        else:
            data = call.argument(0, "X")
            options = {k: copy.deepcopy(v) for k, v in call.kwargs.items() if k not in ("X", "y")}
            if call.module != "pandas":
                function = getattr(sys.modules[call.module], call.name)
                rank = lambda X, y: function(X, y, **options)  # noqa: E731
        rankings = self._state.recording.selections
        if rankings and rankings[-1].step.site == call.site:
            source = self._tape.snapshot(data, rankings[-1].source)
            name = call.kwargs.get("method", "pearson")
            self._add(
                TapedRanking(site=call.site, features=source, name=name, rank=rank, random=random)
            )

    def narrow(self) -> Watching:
        """The categories behind an encoded column may be overwritten, or never reach a model."""
        frame, frames = self._call.args[0], self._tape.frames
        if library_of(frame) == "pandas":
            key = id(frame), frame.shape, tuple(frame.dtypes)
            if key not in frames:
                frames[key] = frame.copy(deep=False)
                if len(frames) > _MAX_FRAMES:  # the longest ones hold the raw data
                    del frames[min(frames, key=lambda it: len(frames[it]))]
        yield

    def cross_validate(self) -> Watching:
        call = self._call
        if not (fit := self._unfitted(call.argument(0, "estimator"))):
            return
        fit.options = copy.deepcopy(call.kwargs.get("params") or {})
        folds = self._folds()
        started = time.perf_counter()
        yield
        fit.seconds = (time.perf_counter() - started) / len(folds)
        self._add(fit)
        source = self._add(TapedFolds(site=call.site, fit=fit, folds=folds, trains=self._trains()))
        if call.name == "cross_val_predict":
            source.method = call.kwargs.get("method", "predict")
            source.output = self._tape.copy(call.result)
        else:
            result = call.result
            if isinstance(result, dict):
                result = {key: it for key, it in result.items() if key.startswith("test_")}
            self._score(result, scoring=call.kwargs.get("scoring"), source=source)

    def score(self) -> Watching:
        call = self._call
        fit = self._fit_behind(self._state.fitted(call.args[0]))
        if not fit or not (features := self._see(call.features, call.labels)):
            return
        yield
        asked = TapedOutput(site=call.site, fit=fit, method="score", features=features, output=None)
        self._score(
            call.result,
            arguments=(self._tape.copy(call.labels),),
            scoring=attributes(call.args[0]).get("scoring") if self._is_search() else None,
            source=self._add(asked),
        )

    def metric(self) -> Watching:
        call = self._call
        yield
        names = ("y_true", "y_pred", "y_score", "y_proba", "y_prob", "pred_decision")
        given = call.argument(0, names[0]), call.argument(1, *names[1:])
        self._score(
            call.result,
            function=getattr(sys.modules[call.module], call.name),
            arguments=tuple(map(self._tape.copy, given)),
            options={k: copy.deepcopy(v) for k, v in call.kwargs.items() if k not in names},
        )

    def _is_search(self) -> bool:
        return self._state.roles.is_search(self._call.args[0])

    def _add(self, entry: _Entry) -> _Entry:
        self._tape.entries.append(entry)
        return entry

    def _see(self, data: Any, labels: Any = None) -> Snapshot | None:
        if not (table := self._state.see(data, labels)):
            return None
        for use in table.uses_of([]):
            if use.step.kind is Kind.SELECTION and isinstance(use.step.site, FitSite):
                self._keep_wider_tables(table)
        return self._tape.snapshot(data, table)

    def _keep_wider_tables(self, table: TrackedTable) -> None:
        """The columns were picked by their correlation, in code that no hook saw."""
        for value in self._call.caller.global_values():
            shape = shape_of(value)
            if len(shape) == 2 and shape[0] == table.size and shape[1] > table.fingerprints.width:
                source = self._tape.snapshot(value, table)
                self._add(
                    TapedRanking(site=self._call.site, features=source, name="pearson", rank=None)
                )

    def _unfitted(self, estimator: Any) -> TapedFit | None:
        call = self._call
        if not hasattr(estimator, "fit") or not (features := self._see(call.features, call.labels)):
            return None
        options = {k: v for k, v in call.kwargs.items() if v is not call.features}
        options = {k: v for k, v in options.items() if k not in ("y", "Y")}
        return TapedFit(
            site=call.site,
            estimator=_blank(estimator),
            features=features,
            labels=self._tape.copy(call.labels),
            options=copy.deepcopy(options) if call.action is Action.FIT else {},
        )

    def _fit_behind(self, record: FitRecord | None) -> TapedFit | None:
        found = (tape.fits.get(id(record)) for tape in self._tapes)
        return next(filter(None, found), None) if record else None

    def _folds(self) -> list[TapedFold]:
        folds: list[TapedFold] = []

        def note(fold: Fold) -> None:
            folds.append(TapedFold(np.array(fold.train), np.array(fold.test), RandomStates.now()))

        self._call.on_fold.append(note)
        return folds

    def _trains(self) -> list[Train]:
        return [train for train in self._log.trains if train.serial > self._last_train]

    def _output(self, fit: TapedFit, features: Snapshot, output: Any, method: str = "") -> None:
        site, method, output = self._call.site, method or self._call.name, self._tape.copy(output)
        self._add(TapedOutput(site=site, fit=fit, method=method, features=features, output=output))

    def _score(self, result: Any, **fields: Any) -> None:
        call = self._call
        events = [it for it in self._log.scores if it.serial > self._last_score and it.predictions]
        if events:
            path, result = call.caller.path, copy.deepcopy(result)
            self._add(TapedScore(site=call.site, path=path, events=events, result=result, **fields))


class FixedTransformer:
    """A step that learned nothing in this run."""

    def __init__(self, transform: Callable[[Any], Any]) -> None:
        self.transform = transform

    def fit(self, features: Any, labels: Any = None) -> FixedTransformer:
        return self


_HANDLERS: dict[Action, Callable[[Taping], Watching]] = {
    Action.FIT: Taping.fit,
    Action.APPLY: Taping.apply,
    Action.TRANSFORM: Taping.function,
    Action.REPACK: Taping.repack,
    Action.RESAMPLE: Taping.resample,
    Action.DRAW: Taping.draw,
    Action.SPLIT: Taping.split,
    Action.FOLDS: Taping.split,
    Action.RANK: Taping.rank,
    Action.NARROW: Taping.narrow,
    Action.CROSS_VALIDATE: Taping.cross_validate,
    Action.SCORE: Taping.score,
    Action.METRIC: Taping.metric,
}
_TRANSFORMERS = {
    "scale": "StandardScaler",
    "zscore": "StandardScaler",
    "minmax_scale": "MinMaxScaler",
    "maxabs_scale": "MaxAbsScaler",
    "robust_scale": "RobustScaler",
    "quantile_transform": "QuantileTransformer",
    "power_transform": "PowerTransformer",
}


def _blank(estimator: Any) -> Any:
    """An unfitted copy. Only a copy is asked for its parameters, which can draw from its seed."""
    from sklearn.base import clone

    duplicate, parameters = copy.deepcopy(estimator), {}
    with suppress(Exception):  # it does not follow scikit-learn's conventions
        duplicate = clone(duplicate)
        parameters = duplicate.get_params()
        caches = [name for name in parameters if name.split("__")[-1] == "memory"]
        duplicate.set_params(**dict.fromkeys(caches))
    for part in (duplicate, *parameters.values()):
        if type(part).__module__.startswith("catboost"):  # it writes its logs from C++
            part.set_params(allow_writing_files=False)
    return duplicate


def _same(kept: Any, data: Any) -> bool:
    if is_frame(data):
        return bool(kept.equals(data))
    return isinstance(data, np.ndarray) and np.array_equal(kept, data)


@contextmanager
def _ignoring_faults() -> Iterator[None]:
    """A call that cannot be copied is missing from the tape, and its findings get no number."""
    try:
        yield
    except Exception:
        if os.environ.get("LEAKGUARD_DEBUG"):
            traceback.print_exc()
