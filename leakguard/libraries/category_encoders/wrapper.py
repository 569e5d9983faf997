"""category_encoders: out-of-fold encoding, which encodes the test sets in the same call."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.values import Call, Value
from leakguard.libraries.category_encoders import SPEC
from leakguard.model.roles import Role


class NestedFolds(Estimator):
    def method(self, call: Call) -> Value:
        tests = call.given(2, "X_test")
        encoded = super().method(call)
        if call.name != "fit_transform" or tests is None:
            return encoded
        parts = tests.parts() or [tests]
        return Seq(
            [encoded, *(self.method(call.forwarded("transform", part)) for part in parts)],
            fixed=True,
        )


@SPEC.function(SPEC.name, "NestedCVWrapper")
def _nested(call: Call) -> Value:
    wrapper = NestedFolds(call.name, Role.CROSS_FITTED_ENCODER, {})
    wrapper.package = SPEC.name
    return wrapper
