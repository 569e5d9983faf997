"""How far a run's evaluations were followed, in the terms of the static check."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from leakguard.model.events import Gap, Log, Prediction
from leakguard.rules.coverage import Evaluation
from leakguard.rules.study import Study

REMEDY = (
    "Fit the model in this run, and give its predictions to a metric of scikit-learn. "
    "Or accept it with `# leakguard: ignore[LG003]`."
)
_MIN_HELD_OUT_ROWS = 10  # fewer predicted rows are taken to be a demonstration


class RunStudy(Study):
    @cached_property
    def evaluations(self) -> list[Evaluation]:
        """The rounds of a loop count once. Held-out predictions that go unscored are a gap."""
        lost = {
            prediction.train: Gap(prediction.site, "these predictions reach no watched metric")
            for prediction in unscored_predictions(self.log)
            if self.split_holding_out(prediction.rows)
        }
        found: dict[object, Evaluation] = {}
        for each in super().evaluations:
            if each.train in lost:
                each = each._replace(gaps=(lost[each.train],))
            key = each.site, each.name
            if key not in found or found[key].followed:
                found[key] = each
        return list(found.values())


def unscored_predictions(log: Log) -> Iterator[Prediction]:
    """Those of rows apart from the training rows, which the program may have scored by hand."""
    scored = {prediction.rows for score in log.scores for prediction in score.predictions}
    return (
        prediction
        for prediction in log.predictions
        if (prediction.rows.count_shared(prediction.rows) or 0) >= _MIN_HELD_OUT_ROWS
        and not prediction.rows.overlaps(prediction.train.rows)
        and not any(map(prediction.rows.overlaps, scored))
    )
