"""Values that turn out to be pandas objects: a list as an Index, or something unseen as a frame."""

from __future__ import annotations

from functools import partial

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import Machine, Value
from leakguard.libraries.pandas import SPEC
from leakguard.libraries.python.containers import difference, position, same_items, some_items

SPEC.method(Seq, "drop")(difference)
SPEC.method(Seq, "get_loc")(position)
SPEC.method(Seq, "tolist to_list unique astype to_numpy ravel to_series flatten")(same_items)
SPEC.method(Seq, "delete sort_values take")(some_items)
SPEC.attribute(Seq, "values T")(lambda names, m: names)
SPEC.attribute(Seq, "str")(lambda names, m: names.like(names.items, exact=False))
SPEC.attribute(Unknown, "values T")(lambda value, m: value)


def _of_a_frame(name: str, value: Unknown, m: Machine) -> Value:
    return value.own_attribute(name) if value.marks else value.as_frame(m).attribute(m, name)


for _name in ("loc", "iloc", "columns", "index", "dt", "str"):
    SPEC.attribute(Unknown, _name)(partial(_of_a_frame, _name))
