"""Which of a run's scores were traced to their model and rows, and what to say if none was."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from leakguard import rules
from leakguard.config.lookup import Configuration
from leakguard.model.findings import Caveat, Finding, Trail
from leakguard.project.evaluations import in_order
from leakguard.project.suppressions import Suppressions
from leakguard.rules.trails import trails
from leakguard.runtime.events.coverage import REMEDY, RunStudy
from leakguard.runtime.events.recording import Recording, joined_log
from leakguard.runtime.sites import CallSite


class Traced(NamedTuple):
    evaluations: Sequence[Trail] = ()
    gaps: Sequence[Caveat] = ()  # those of the evaluations, unless their LG003 is suppressed


def traced(recordings: Sequence[Recording], configuration: Configuration) -> Traced:
    evaluations = list(trails(RunStudy(joined_log(recordings))))
    suppressions = Suppressions(configuration)
    gaps = in_order(gap._replace(remedy=REMEDY) for trail in evaluations for gap in trail.gaps)
    return Traced(evaluations, [gap for gap in gaps if not suppressions.accepts_gap(gap.span)])


def nothing_scored(
    recording: Recording, configuration: Configuration, folder: str, program: str
) -> Iterator[Finding]:
    """LG003 for a run that checked no scoring, which must not pass as clean.

    The rule is off by default, so only ignoring it by name, or a suppression, turns this off.
    """
    ignored = configuration.settings_for(folder).ignored
    if recording.scorings or not {"LG0", "LG00", "LG003"}.isdisjoint(ignored):
        return
    evaluations = RunStudy(recording.log).evaluations
    sites = [gap.site for each in evaluations for gap in each.gaps]
    sites += [train.site for train in recording.log.trains]
    site = sites[0] if sites else CallSite(program, 1, 1, 0, None)
    if Suppressions(configuration).accepts_gap(site.statement()):
        return
    rule, message = rules.load("LG003"), "Lost track: no scoring of this run could be checked"
    place = site.span(), site.statement()
    yield Finding(rule.code, rule.name, rule.severity, message, *place, why=rule.why, remedy=REMEDY)
