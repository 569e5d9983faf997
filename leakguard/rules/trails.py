"""What every check keeps of each evaluation: its place, its gaps and its assumptions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from leakguard.model.events import Assumption, Gap
from leakguard.model.findings import Caveat, Trail
from leakguard.rules.coverage import Evaluation
from leakguard.rules.lg003_lost_track import remedy
from leakguard.rules.study import Study


def trails(study: Study) -> Iterator[Trail]:
    """A statement's place is nearly always known; a call's would cost parsing its line again."""
    for evaluation in study.evaluations:
        yield Trail(
            evaluation.site.statement()._replace(lines=()),
            evaluation.name,
            tuple(sorted(_files(evaluation))),
            _unquoted(caveats(evaluation.gaps)),
            _unquoted(caveats(evaluation.assumptions)),
        )


def caveats(events: Iterable[Gap | Assumption]) -> tuple[Caveat, ...]:
    found = (
        Caveat(it.site.statement(), it.reason, it.name, remedy(it))
        if isinstance(it, Gap)
        else Caveat(it.site.statement(), it.reason)
        for it in events
    )
    return tuple(dict.fromkeys(found))


def _unquoted(found: tuple[Caveat, ...]) -> tuple[Caveat, ...]:
    return tuple(caveat._replace(span=caveat.span._replace(lines=())) for caveat in found)


def _files(evaluation: Evaluation) -> set[str]:
    sites = {evaluation.site, *(gap.site for gap in evaluation.gaps)}
    sites.update(holdout.split.site for holdout in evaluation.holdouts if holdout.split)
    sites.update(scoring.score.site for scoring in evaluation.scorings)
    if train := evaluation.train:
        sites.update(use.step.site for use in train.lineage)
        sites.update(origin.site for origin in train.rows.origins() if origin.site)
    scripts = {scoring.score.program for scoring in evaluation.scorings} - {""}
    return {site.statement().filename for site in sites} | scripts
