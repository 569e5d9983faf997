"""Which columns a statement learns from, so that a baseline can tell a loop's rounds apart."""

from __future__ import annotations

from leakguard.model.events import Kind, Log, Site

LEARN_NOTHING = (Kind.FILL, Kind.GAP_INDICATOR, Kind.EVENT_WINDOW)


def columns_by_site(log: Log) -> dict[Site, set[str]]:
    """Those of the steps that are taken or applied at each site, as far as the code names them."""
    uses = set(log.applied).union(
        *(train.lineage for train in log.trains),
        *(prediction.lineage for prediction in log.predictions),
    )
    found: dict[Site, set[str]] = {}
    for step, _, site in uses:
        if step.kind not in LEARN_NOTHING:
            names = [name for name in (*step.reads, *step.keys) if name and "\0" not in name]
            for place in (site, step.site):
                found.setdefault(place, set()).update(names)
    return found
