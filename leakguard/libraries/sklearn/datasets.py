"""The data sets that scikit-learn generates, bundles or downloads."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.rows import Source
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import Call, Value, constant
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.numpy.random import is_skewed
from leakguard.libraries.sklearn import SPEC
from leakguard.model.events import Basis, Evidence
from leakguard.model.roles import Role

_LABEL = "target"


def features_and_labels(source: Source) -> tuple[Frame, Frame]:
    table = Table.of(source)
    return Frame(table.drop([_LABEL]).replace(array=True)), Frame(
        table.select([_LABEL]).replace(array=True)
    )


@SPEC.function(
    "sklearn",
    "make_classification make_regression make_blobs make_moons make_circles make_friedman1 "
    "make_friedman2 make_friedman3 make_hastie_10_2 make_multilabel_classification "
    "make_gaussian_quantiles make_s_curve make_swiss_roll",
)
def _generated(call: Call) -> Value:
    source = Source(call.name, call.site)
    weights = call.arg(None, "weights")
    shares = [constant(item) for item in weights.items] if isinstance(weights, Seq) else []
    if shares and all(isinstance(share, int | float) for share in shares) and is_skewed(shares):
        source.imbalance = Evidence(Basis.CODE, f"`weights` is {shares}", None, call.site)
    parts: list[Value] = [*features_and_labels(source)]
    extra = call.constant(None, "coef", "return_centers") is True
    return Seq([*parts, Unknown()] if extra else parts, fixed=True)


@SPEC.function(
    "sklearn",
    "load_iris load_wine load_digits load_diabetes load_breast_cancer load_boston load_linnerud "
    "load_files fetch_california_housing fetch_covtype fetch_kddcup99 fetch_openml fetch_rcv1 "
    "fetch_20newsgroups fetch_20newsgroups_vectorized fetch_olivetti_faces fetch_lfw_people",
)
def _bundled(call: Call) -> Value:
    named = [call.kwargs[key] for key in ("name", "data_id", "subset") if key in call.kwargs]
    name = " ".join([call.name, *(value.text() for value in (*call.args, *named))])
    source = call.m.files.sources.setdefault(name, Source(name, call.site))
    features, labels = features_and_labels(source)
    if call.constant(None, "as_frame") is True or call.name == "fetch_openml":
        features = Frame(features.now.replace(array=False))
    if call.constant(None, "return_X_y") is True:
        return Seq([features, labels], fixed=True)
    entries = {
        "data": features,
        "images": features,
        "target": labels,
        "frame": Frame(Table.of(source)),
    }
    return Dict(entries.items(), exact=False)


@SPEC.role_function(Role.LOADER)
def _loader(library: Library, role: Role, call: Call) -> Value:
    """The same arguments give the same rows. Other arguments may give some of them again."""
    arguments = ", ".join(value.text() for value in call.values())
    source = call.m.files.sources.setdefault(
        (library.dotted, arguments), Source(arguments, opaque=True)
    )
    return Frame(Table.of(source))
