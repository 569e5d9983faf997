"""What a repair must know of a fitted object before it uses the object in another way."""

from __future__ import annotations

import ast
import re

from leakguard.repairs import syntax
from leakguard.repairs.analysis import values
from leakguard.repairs.analysis.scope import Unit
from leakguard.repairs.script import require

CANNOT_TRANSFORM = re.compile(
    r"\b(?:TSNE|MDS|Spectral(?:Embedding|Clustering)|FeatureAgglomeration|AgglomerativeClustering"
    r"|H?DBSCAN|OPTICS|LocalOutlierFactor)\b"
)
_FIXED_WIDTH = re.compile(r"(?:input_(?:dim|shape)|Input\(\s*shape)\s*=\s*[(\[]?\s*\d")
_CLONEABLE = ("sklearn.", "imblearn.", "category_encoders.", "feature_engine.", "umap.")
_KINDS = ("scaler", "imputer", "vectorizer", "encoder", "discretizer", "transformer")


def fitted_object(call: ast.Call) -> ast.expr:
    """The `it` of `it.fit_transform(...)`, `it.transform(...)` or `it.fit(...).transform(...)`."""
    owner: ast.expr = call
    while syntax.method(owner) in (*syntax.FITS, "transform"):
        owner = syntax.receiver(owner) or owner
    return owner


def require_reusable(
    owner: ast.expr, at: Unit, strict_encoders: str = "OneHot|Ordinal|Label"
) -> None:
    """It must be able to transform rows that it was not fitted on, and leave its input alone."""
    text = values.description(owner, at)
    scope = at.scope
    for name in set(re.findall(r"(\w+)\(", text)):
        if function := scope.functions.get(name):
            text += scope.script.code(function)
        elif re.search(rf"^\s*class {name}\b", scope.script.text, re.MULTILINE):
            require("transform" in scope.functions, f"{name} may have no `transform`")
    require(not CANNOT_TRANSFORM.search(text), "the step cannot transform new rows")
    require(not re.search(r"copy=False|prefit=True", text), "the step has `copy` or `prefit` set")
    require("sampling_strategy={" not in text, "the sampler's row counts are for all rows")
    encoders = len(re.findall(rf"(?:{strict_encoders})Encoder\(", text))
    require(encoders <= text.count("handle_unknown"), "an encoder would fail on a new category")


def require_free_width(owner: ast.expr, at: Unit) -> None:
    """Fewer rows have a smaller vocabulary, which a network of a fixed width would refuse."""
    text = values.description(owner, at)
    if "Vectorizer(" in text and "max_features" not in text:
        require(not _FIXED_WIDTH.search(at.scope.script.text), "a network's width is written out")


def class_name(owner: ast.expr, at: Unit) -> str:
    """The full name of the object's class, or nothing."""
    made = values.constructor(owner, at)
    return at.scope.script.dotted(made[0].func) if made else ""


def is_cloneable(owner: ast.expr, at: Unit) -> bool:
    return class_name(owner, at).startswith(_CLONEABLE)


def keeps_columns(owner: ast.expr, at: Unit) -> bool:
    name = class_name(owner, at)
    if name.startswith("imblearn.") and "ipeline" in name:
        steps = pipeline_steps(owner, at)
        return bool(steps) and all(keeps_columns(*step) and _samples(*step) for step in steps)
    return name.endswith(("Scaler", "PowerTransformer", "QuantileTransformer")) or (
        _samples(owner, at)
    )


def _samples(owner: ast.expr, at: Unit) -> bool:
    return class_name(owner, at).startswith("imblearn.")


def pipeline_steps(pipeline: ast.expr, at: Unit) -> list[tuple[ast.expr, Unit]]:
    """Each step of a pipeline, and where it is written; none, unless all are in sight."""
    if not (made := values.constructor(pipeline, at)):
        return []
    call, at = made
    if at.scope.script.callee(call) == "make_pipeline":
        return [(step, at) for step in call.args]
    listed, at = values.settled(syntax.argument(call, 0, "steps") or call, at)
    pairs = listed.elts if isinstance(listed, ast.List) else []
    steps = [(it.elts[-1], at) for it in pairs if isinstance(it, ast.Tuple) and it.elts]
    return steps if len(steps) == len(pairs) else []


def noun(owner: ast.expr, at: Unit) -> str:
    """A name for a variable or a Pipeline step that holds the object."""
    if isinstance(owner, ast.Name):
        return re.sub(r"_+", "_", owner.id).strip("_") or "step"
    name = (class_name(owner, at).rpartition(".")[2] or "step").lower()
    if name.startswith(("select", "rfe")):
        return "selector"
    return next((kind for kind in _KINDS if name.endswith(kind)), name)
