"""Spark ML: a stage reads the columns that its parameters name, and adds others."""

from __future__ import annotations

from copy import copy
from typing import Self

from leakguard.interpreter.domain.containers import Dict
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.journal import Store
from leakguard.interpreter.domain.table import Column, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value
from leakguard.libraries.python.storage import path_in, write_file
from leakguard.libraries.spark import SPEC
from leakguard.libraries.spark.columns import resolved
from leakguard.libraries.spark.frames import as_samples, spark_frame
from leakguard.model.roles import Role

DEFAULT_COLUMNS = {
    "featuresCol": "features",
    "labelCol": "label",
    "predictionCol": "prediction",
    "probabilityCol": "probability",
    "rawPredictionCol": "rawPrediction",
    "topicDistributionCol": "topicDistribution",
}


class Stage(Estimator):
    """As it stands, a stage of which nothing is known."""

    def __init__(self, call: Call, role: Role | None = None) -> None:
        super().__init__(call.name, role, dict(call.kwargs))
        self.package, self.has_unknown_arguments = SPEC.name, call.has_unknown_arguments
        self.marks = call.m.control

    def fit(self, call: Call, table: Table) -> Value:
        """Spark leaves the estimator as it is, so this is called on a copy."""
        return self

    def transform(self, call: Call, table: Table) -> Table:
        return unknown_stage(call, table, self.name)

    def column_name(self, parameter: str, table: Table) -> str:
        given = self.parameter(None, parameter) or Const(DEFAULT_COLUMNS.get(parameter, parameter))
        return resolved(table, given.text())

    def with_parameters(self, extra: Value | None) -> Self:
        twin = copy(self)
        twin.store = Store(self.store)
        if isinstance(extra, Dict):
            twin.store.update({str(key): value for key, value in extra.store.items()})
        return twin.marked(extra.all_marks()) if extra else twin  # type: ignore[return-value]

    def attribute(self, m: Machine, name: str) -> Value:
        """A parameter's attribute is its key in a map of parameters."""
        return Const(name).marked(self.marks)

    def method(self, call: Call) -> Value:
        name, first = call.name, call.arg(0, "dataset", "value", "extra")
        parameter = name[3:4].lower() + name[4:]
        if name in ("fit", "transform"):
            table = first and first.table(call.m)
            if table is None:
                return call.unknown(self.marks, receiver=self)
            if name == "transform":
                return spark_frame(self.transform(call, as_samples(table)))
            return self.with_parameters(call.arg(1, "params")).fit(call, as_samples(table))
        if name.startswith("set"):
            given = call.kwargs if name == "setParams" else {parameter: first or NONE}
            for key, value in given.items():
                call.m.put(self.store, key, value)
        elif name.startswith(("get", "explain", "extract")):
            default = DEFAULT_COLUMNS.get(parameter)
            found = self.parameter(None, parameter) if name.endswith(_NAMES) else None
            return (found or (Const(default) if default else Unknown())).marked(self.marks)
        elif name == "copy":
            return self.with_parameters(first)
        elif name == "save":
            write_file(call.m, path_in(call), self)
        elif name not in ("write", "overwrite"):
            return call.unknown(self.marks, receiver=self)
        return self


_NAMES = ("Col", "Cols", "Stages", "Estimator", "Evaluator")


def unknown_stage(call: Call, table: Table, name: str) -> Table:
    """It keeps the rows and columns that it is given, and may add any others."""
    gap = call.m.gap(f"the rows go through `{name}`, which is not known", call.site, name)
    return table.replace(rest=table.rest or Column()).uncertain().with_caveats(gap)


@SPEC.function("pyspark", "load")
def _load(call: Call) -> Value:
    written = call.m.files.read(call.m, path_in(call))
    return written or Stage(call.forwarded("the loaded model"))
