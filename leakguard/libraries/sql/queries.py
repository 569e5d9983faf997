"""Following a query: the one way in for every library that takes SQL."""

from __future__ import annotations

from leakguard.interpreter.domain.symbols import is_blank
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import opaque_result
from leakguard.interpreter.domain.values import Call, Value
from leakguard.libraries.sql.database import Database


def run_query(
    call: Call, query: Value, database: Database, parameters: Value | None = None
) -> Table:
    """The rows of the last statement in `query`. What cannot be followed is a gap at `call`.

    `parameters` is a dictionary for named placeholders, or a list for those that go by place.
    """
    m, text = call.m, query.text()
    if is_blank(text) or len(text.split(maxsplit=1)) < 2:
        reason = "the text of this query cannot be seen"
    else:
        from leakguard.libraries.sql.translation.parsing import UnsupportedError
        from leakguard.libraries.sql.translation.statements import run_script

        outer = m.in_query
        try:
            return run_script(call, text, database, parameters)
        except UnsupportedError as error:
            reason = f"this query could not be followed: {error}"
        except RecursionError:
            reason = "this query could not be followed: it is nested too deeply"
        finally:
            m.in_query = outer
    unseen = Table.of(m.files.source(m, f"\0query {hash(text)}\0"))
    if parameters:  # with other parameters it gives other rows
        unseen = opaque_result(unseen, unseen.marks)
    return unseen.with_caveats(m.gap(reason, call.site))
