"""Which columns a statement learns from, so that a baseline can tell a loop's rounds apart."""

from __future__ import annotations

from leakguard.model.events import Kind, Log, Site


def columns_at(log: Log, site: Site) -> tuple[str, ...]:
    """Those of the steps that are taken or applied at `site`, as far as the code names them."""
    lineages = [log.applied, *(train.lineage for train in log.trains)]
    lineages += [prediction.lineage for prediction in log.predictions]
    steps = {use.step for uses in lineages for use in uses if site in (use.site, use.step.site)}
    names = {
        name
        for step in steps
        if step.kind not in (Kind.FILL, Kind.GAP_INDICATOR)
        for name in (*step.reads, *step.keys)
    }
    return tuple(sorted(name for name in names if name and "\0" not in name))
