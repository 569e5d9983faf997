"""Filters and decompositions of a whole series, in which each value depends on later ones."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.values import Call, Machine, Value
from leakguard.interpreter.tables import windows
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.numpy import SPEC


def _smoothed(call: Call, site: Place) -> Table | None:
    """A window, or a table whose rows are each a signal, is smoothed within itself."""
    place = min(len(call.args) - 1, 2) if "filtfilt" in call.name else 0  # after its coefficients
    table = call.table(None, "x") or call.table(max(place, 0), "input", "data", "endog", "volume")
    if table is None:
        return None
    along_rows = table.name is not None or call.constant(None, "axis") == 0
    if table.row_scope or not along_rows:
        return table.computed()
    return windows.window_of_all(call.m, table, f"`{call.name}`", site)


@SPEC.function("scipy", "savgol_filter filtfilt sosfiltfilt medfilt wiener detrend hilbert")
@SPEC.function("scipy", "gaussian_filter1d uniform_filter1d median_filter")
@SPEC.function("statsmodels", "lowess")
def _filter(call: Call) -> Value:
    table = _smoothed(call, call.site)
    return Frame(table.replace(array=True)) if table else call.unknown()


@SPEC.function("numpy", "convolve")
def _convolve(call: Call) -> Value:
    return _filter(call) if call.constant(2, "mode") == "same" else call.unknown()


@SPEC.function("pywt", "wavedec dwt swt")
@SPEC.function("statsmodels", "hpfilter cffilter")
def _bands(call: Call) -> Value:
    # A helper takes several statements to denoise an array, and its call stands for them all.
    given = call.table(0, "data")
    in_helper = call.m.callers and given and given.array
    table = _smoothed(call, call.m.callers[-1] if in_helper else call.site)
    if table is None:
        return call.unknown()
    return Seq([Frame(table), Frame(table)], exact=call.name.endswith(("dwt", "filter")))


@SPEC.function("pywt", "threshold waverec idwt iswt")
def _from_bands(call: Call) -> Value:
    bands = call.arg(0, "data", "coeffs")
    band = bands.first(call.m) if isinstance(bands, Seq) else bands
    return band if band and band.known_table() else call.unknown()


class Decomposition(Value):
    """A trend, a season and a remainder."""

    def __init__(self, table: Table) -> None:
        self.of = table

    def attribute(self, m: Machine, name: str) -> Value:
        return Frame(self.of) if name in ("trend", "seasonal", "resid") else self.something(m)

    def method(self, call: Call) -> Value:
        return self if call.name == "fit" else self.something(call.m)


@SPEC.function("statsmodels", "seasonal_decompose STL MSTL")
def _decomposition(call: Call) -> Value:
    one_sided = call.constant(None, "two_sided") is False
    table = call.table(0, "x") if one_sided else _smoothed(call, call.site)
    return Decomposition(table.computed()) if table else call.unknown()
