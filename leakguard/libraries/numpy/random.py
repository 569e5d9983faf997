"""numpy's random numbers: made-up data, and random picks of rows."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.journal import Interned
from leakguard.interpreter.domain.marks import NO_MARKS, Marks, of_kind
from leakguard.interpreter.domain.rows import NOWHERE, Source
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.table import Column, Form, Table
from leakguard.interpreter.domain.unknowns import Noise, Unknown
from leakguard.interpreter.domain.values import Call, Value, constant, marks_of
from leakguard.interpreter.events import splitting
from leakguard.interpreter.events.facts import SKEWED_DRAWS
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.tables import filtering
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.numpy import SPEC
from leakguard.libraries.numpy.arithmetic import data_in
from leakguard.libraries.numpy.shapes import counted_by
from leakguard.model.events import Basis, Evidence, Kind, next_serial

SOURCES_BY_SIZE = Interned[str, Source]()  # made-up columns of one length share their rows


@SPEC.function("numpy sklearn", "default_rng RandomState check_random_state")
def _generator(call: Call) -> Value:
    return Library("numpy.random")


@SPEC.function("numpy torch", "permutation randperm")
def _permutation(call: Call) -> Value:
    counted = counted_by(call.arg(0))
    table = splitting.positions(counted) if counted else data_in(call)
    return Frame(filtering.shuffled(table)) if table else Unknown()


@SPEC.function("numpy", "random.choice")
def _choice(call: Call) -> Value:
    counted = counted_by(call.arg(0))
    table = splitting.positions(counted) if counted else data_in(call)
    if table is None or table.rows is NOWHERE:
        return _noise(call)
    replace = call.constant(2, "replace", default=True) is not False
    return Frame(
        filtering.sample(
            call.m, table, "`choice`", call.site, replace=replace, size=call.arg(1, "size")
        )
    )


@SPEC.function(
    "numpy torch",
    "rand randn random random_sample uniform normal standard_normal randint integers binomial "
    "poisson lognormal exponential gamma beta multivariate_normal chisquare dirichlet geometric "
    "gumbel laplace logistic multinomial negative_binomial pareto rayleigh standard_t triangular "
    "weibull zipf",
)
def _noise(call: Call) -> Value:
    """Random numbers: for some table's rows, or the rows of a made-up data set."""
    call.m.last_draw = next_serial()
    sizes = [call.kwargs["size"]] if "size" in call.kwargs else call.args
    table = next(filter(None, map(counted_by, sizes)), None)
    call.ignore_unread()
    if table is None:
        if "size" not in call.kwargs and (not sizes or any(v.known_table() for v in call.values())):
            return Noise().marked(_parameters(call))
        size = (
            sizes[-1] if "size" in call.kwargs or call.name not in ("rand", "randn") else sizes[0]
        )
        key = (size.items[0] if isinstance(size, Seq) and size.items else size).text()
        table = Table.of(
            SOURCES_BY_SIZE.setdefault(call.m, key, Source(site=call.site, synthetic=True))
        )
    name = new_symbol()
    marks = call.m.applied(_parameters(call), table.rows)
    result = Table(table.rows, {name: Column(marks, frozenset({name}), Form.NOISE)})
    result.array = True
    if _skewed(call):
        evidence = Evidence(
            Basis.CODE, "the labels are drawn with a skewed probability", None, call.site
        )
        SKEWED_DRAWS.setdefault(call.m, name, evidence)
    return Frame(result)


def _parameters(call: Call) -> Marks:
    """The statistics that the numbers are drawn around, as when they fill a column's gaps."""
    by_shape = call.name in ("rand", "randn", "random", "random_sample", "standard_normal")
    given = [*call.args[:2], *(value for name, value in call.kwargs.items() if name != "size")]
    marks = NO_MARKS if by_shape else marks_of(value for value in given if not value.row_table())
    return of_kind(marks, Kind.STATISTIC)


def _skewed(call: Call) -> bool:
    chances = call.arg(1, "p") if call.name == "binomial" else call.arg(3, "p")
    shares = (
        [constant(item) for item in chances.items]
        if isinstance(chances, Seq)
        else [constant(chances)]
    )
    if not all(isinstance(share, float) for share in shares) or (
        call.name == "binomial" and call.constant(0, "n") != 1
    ):
        return False
    return is_skewed(shares)


def is_skewed(shares: list[float]) -> bool:
    if sum(shares) < 0.999:
        shares = [*shares, 1 - sum(shares)]
    return min(shares) <= 0.3 + 1e-9 if len(shares) == 2 else min(shares) < 0.5 / len(shares)
