"""Threads, pools and tasks. A function that is handed to one is run on the spot."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq, entries_of
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Value
from leakguard.interpreter.python.loops import rounds
from leakguard.interpreter.python.objects import Bound, Function
from leakguard.libraries.python import SPEC


class Future(Value):
    def __init__(self, result: Value) -> None:
        self.result = result

    def method(self, call: Call) -> Value:
        return self.result if call.name in ("result", "get") else Unknown()


def _with_rest(call: Call, place: int) -> Value:
    """Call the argument at `place` with the arguments that follow it."""
    inner = call.forwarded("", *call.args[place + 1 :])
    inner.kwargs, inner.has_unknown_arguments = call.kwargs, call.has_unknown_arguments
    return (call.arg(place) or Unknown()).invoke(inner)


def _with_packed(call: Call, function: Value, args: Value | None, kwargs: Value | None) -> Value:
    items, exact = args.elements(call.m) if args else ([], True)
    inner = call.forwarded("", *(items if exact else ()))
    inner.kwargs = {str(name): value for name, value in entries_of(kwargs or NONE)}
    inner.has_unknown_arguments = not exact
    return function.invoke(inner)


def _hand_over(pool: Value, call: Call) -> Value:
    place = 1 if call.name == "run_in_executor" else 0
    function = call.arg(place, "func")
    if not isinstance(function, Function | Bound):
        return call.unknown(pool.all_marks())
    if call.name == "run_in_executor":
        return _with_rest(call, place)
    if call.name == "apply_async":
        return Future(_with_packed(call, function, call.arg(1, "args"), call.arg(2, "kwds")))
    if call.name == "starmap":
        jobs = rounds(call.m, call.arg(1, "iterable") or Unknown())
        return Seq([_with_packed(call, function, args, None) for args in jobs], exact=False)
    return Future(_with_rest(call, place))


_HANDING_OVER = "submit add_task apply_async starmap run_in_executor"
SPEC.method(Estimator, _HANDING_OVER)(_hand_over)
SPEC.method(Unknown, _HANDING_OVER)(_hand_over)


@SPEC.function("threading multiprocessing", "Thread Process")
def _thread(call: Call) -> Value:
    if target := call.arg(1, "target"):
        _with_packed(call, target, call.arg(3, "args"), call.arg(4, "kwargs"))
    return Unknown()


SPEC.function("asyncio", "to_thread")(lambda call: _with_rest(call, 0))
SPEC.function("asyncio", "gather")(
    lambda call: Seq(call.args, exact=not call.has_unknown_arguments)
)


@SPEC.function("asyncio", "run create_task wait_for")
@SPEC.function("concurrent", "as_completed")
@SPEC.function("dask", "delayed")
def _same(call: Call) -> Value:
    return call.arg(0) or Unknown()
