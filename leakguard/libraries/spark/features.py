"""Spark ML: the stages that prepare features."""

from __future__ import annotations

import re

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import LEARNED
from leakguard.interpreter.domain.journal import Interned
from leakguard.interpreter.domain.marks import NO_MARKS
from leakguard.interpreter.domain.symbols import is_known, new_symbol
from leakguard.interpreter.domain.table import Column, Form, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value
from leakguard.interpreter.tables import assignment, elementwise
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.sklearn.transformers import fit_step
from leakguard.libraries.spark import SPEC
from leakguard.libraries.spark.frames import selected
from leakguard.libraries.spark.sql import query_of
from leakguard.libraries.spark.stages import Stage, unknown_stage
from leakguard.model.events import Kind
from leakguard.model.role_events import STEP_KINDS
from leakguard.model.roles import Role

FEATURE_STAGES = {
    Role.TRANSFORMER: """
        CountVectorizer IDF MaxAbsScaler MinMaxScaler PCA QuantileDiscretizer RobustScaler
        StandardScaler VarianceThresholdSelector Word2Vec
    """,
    Role.IMPUTER: "Imputer",
    Role.SELECTOR: "ChiSqSelector UnivariateFeatureSelector",
    Role.TARGET_ENCODER: "TargetEncoder",
    Role.CLUSTERER: "BisectingKMeans GaussianMixture KMeans LDA",
    Role.STATELESS: """
        Binarizer BucketedRandomProjectionLSH Bucketizer DCT ElementwiseProduct FeatureHasher
        HashingTF IndexToString Interaction MinHashLSH NGram Normalizer OneHotEncoder
        OneHotEncoderEstimator PolynomialExpansion RegexTokenizer StopWordsRemover StringIndexer
        Tokenizer VectorAssembler VectorIndexer VectorSizeHint VectorSlicer
    """,
}
_ROLES = {name: role for role, names in FEATURE_STAGES.items() for name in names.split()}
_PARTS = Interned[frozenset[str], Table]()  # by a vector's base, the columns that it was made of


def assembled(m: Machine, parts: Table) -> Column:
    """One vector column. A model that reads it is trained on its parts."""
    parts = unpacked(m, parts)
    bases = frozenset({new_symbol()})
    _PARTS.setdefault(m, bases, parts)
    return Column(parts.all_marks(), bases)


def unpacked(m: Machine, table: Table) -> Table:
    """Each vector replaced by its parts, which take on what has been done to it since."""
    for name, vector in table.columns.items():
        if parts := _PARTS.get(m, vector.bases):
            parts = parts.map(lambda part: Column(vector.marks, part.bases))  # noqa: B023
            others = {key: column for key, column in table.columns.items() if key != name}
            table = table.replace(
                columns=others | dict(parts.columns),
                rest=table.rest or parts.rest,
                dropped=table.dropped | parts.dropped,
            ).uncertain(parts.certainty)
    return table


class FeatureStage(Stage):
    def _inputs(self, call: Call, table: Table) -> Table:
        given = self.parameter(None, "inputCols", "inputCol")
        if given is None and self.has_unknown_arguments:
            return table.uncertain()
        return selected(call, table, [given or Const(self.column_name("featuresCol", table))])

    def fit(self, call: Call, table: Table) -> Value:
        if self.role in STEP_KINDS and self.role:
            fit_step(self, call, self._inputs(call, table), STEP_KINDS[self.role])
        return self

    def transform(self, call: Call, table: Table) -> Table:
        m, inputs = call.m, self._inputs(call, table)
        if self.has_unknown_arguments and not self.parameter(None, "outputCol", "outputCols"):
            return unknown_stage(call, table, self.name)
        marks = LEARNED.of(self) or NO_MARKS
        if self.role is Role.IMPUTER:
            marks |= m.learn(Kind.FILL, self.name, table.rows, call.site)
        result = inputs.computed(m.applied(marks, table.rows))
        # Bounds and weights may be statistics.
        result = elementwise.combine(m, result, Unknown(self.settings()))
        if self.role in (Role.TARGET_ENCODER, Role.CLUSTERER, Role.SELECTOR) or (
            self.name == "VectorSlicer"
        ):
            result = result.map(lambda column: Column(column.marks, frozenset({new_symbol()})))
        elif self.name in ("Binarizer", "Bucketizer", "QuantileDiscretizer"):
            result = result.computed(form=Form.RECODED)
        return self._with_outputs(m, table.replace(caveats=inputs.caveats), result)

    def _with_outputs(self, m: Machine, table: Table, result: Table) -> Table:
        names = self.parameter(None, "outputCols", "outputCol") or Const(new_symbol())
        if self.role is Role.CLUSTERER:
            own = "topicDistributionCol" if self.name == "LDA" else "predictionCol"
            names = Const(self.column_name(own, table))
        if not isinstance(names, Seq):
            vector = self.parameter(None, "inputCols") is not None
            column = assembled(m, result) if vector else result.merged()
            return table.assign({names.text(): column})
        if len(names.items) == len(result.columns) and result.rest is None:
            outputs = (name.text() for name in names.items)
            return table.assign(dict(zip(outputs, result.columns.values(), strict=True)))
        return assignment.assigned(m, table, names, Frame(result))

    def attribute(self, m: Machine, name: str) -> Value:
        if name in ("mean", "std", "originalMin", "originalMax", "selectedFeatures", "surrogateDF"):
            return Unknown(LEARNED.of(self) or NO_MARKS)
        return Unknown() if name in ("labels", "vocabulary") else super().attribute(m, name)


SPEC.function("pyspark", " ".join(_ROLES))(lambda call: FeatureStage(call, _ROLES[call.name]))


@SPEC.function("pyspark", "RFormula")
class Formula(Stage):
    def transform(self, call: Call, table: Table) -> Table:
        formula = (self.parameter(None, "formula") or NONE).text()
        label, _, terms = (part.strip() for part in formula.partition("~"))
        names = re.findall(r"(-?)\s*([^\W\d][\w.]*|\.)", terms)
        left_out = [name for sign, name in names if sign]
        if not is_known(terms):
            parts = table.drop([label]).uncertain()
        elif ("", ".") in names:
            parts = table.drop([label, *left_out])
        else:
            parts = table.select(name for _, name in names if name not in left_out)
        return table.assign(
            {
                self.column_name("featuresCol", table): assembled(call.m, parts),
                self.column_name("labelCol", table): table.column(label),
            }
        )


@SPEC.function("pyspark", "SQLTransformer")
class QueryStage(Stage):
    def transform(self, call: Call, table: Table) -> Table:
        statement = self.parameter(None, "statement") or NONE
        return query_of(call, statement, table)
