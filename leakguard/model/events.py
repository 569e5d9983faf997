"""The log that both front ends write and that the rules read.

Every leak is a statement about rows: something learned from rows A, a model that depends on it was
judged on rows B, and A meets B.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import Enum, Flag, auto
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from leakguard.model.findings import Span

next_serial = count().__next__  # orders events of different kinds


class Site(Protocol):
    """A hashable place in the user's code. Positions are costly, so only findings ask for them."""

    def span(self) -> Span: ...

    def statement(self) -> Span: ...


class DataSource(NamedTuple):
    """A file, data set or variable that rows come from."""

    name: str
    site: Site | None


class Rows(Protocol):
    """A hashable set of rows. An answer of None means unknown, and unknown means silent."""

    def overlaps(self, other: Any) -> bool | None: ...

    def within(self, other: Any) -> bool | None: ...

    def count_shared(self, other: Any) -> int | None:
        """How many of these rows are in `other` too, where rows can be counted."""

    def origins(self) -> list[DataSource]: ...


class Basis(Enum):
    DECLARED = auto()
    DATA = auto()
    CODE = auto()
    NAME = auto()  # only a name suggests it, which makes the finding a warning


class Quality(Flag):
    """What a data file shows about the values of a time or entity column."""

    UNKNOWN = 0
    SORTS_IN_TIME = auto()
    SORTS_AS_TEXT = auto()  # which is another order than that of its times
    PARSES = auto()  # pandas makes times of the text without being told its format
    NO_GAPS = auto()


class Evidence(NamedTuple):
    basis: Basis
    text: str  # a whole clause, such as "`user_id` has 6.2 rows a value in data/users.csv"
    column: str | None = None
    site: Site | None = None
    hint: str | None = None  # how to keep the verdict where the data is absent
    quality: Quality = Quality.UNKNOWN


class Facts(Protocol):
    """What is known about some rows. It may read a file, so rules ask last."""

    def time_order(self) -> Evidence | None: ...

    def repeated_entities(self) -> Evidence | None: ...


class Labels(Protocol):
    """What is known about a label column. It may read a file, so rules ask last."""

    def imbalance(self) -> Evidence | None: ...


class Inputs(Protocol):
    """What the values of a model's features and label show. It may read a file too."""

    def giveaways(self) -> list[Evidence]:
        """One item for each feature that alone tells the label."""

    def duplicates(self, held_out: Rows) -> Evidence | None:
        """That many of these rows are copies of training rows."""


@dataclass(eq=False, slots=True)
class Gap:
    """Rows went into, or came out of, something that is not understood."""

    site: Site
    reason: str
    name: str | None = None  # of the call, as `describe` takes it
    no_caller: bool = False  # the rows are a parameter of a function that nothing in sight calls
    origin: bool = False  # the call was given no rows, so it is where they come from
    splits: bool = False  # the call seems to split rows, and no split was seen
    evaluates: bool = False  # the call seems to train or score a model out of sight
    mixes_columns: bool = False  # behind it, a column may be another of the same name
    # If either is given, they are all that was lost: steps, and raw columns of the same row.
    steps: frozenset[Step] = field(default=frozenset(), init=False)
    columns: frozenset[str] = field(default=frozenset(), init=False)


class Premise(Flag):
    """What a rule's silence may rest on."""

    NONE = 0
    ROWS_APART = auto()  # the scored rows are not the training rows
    STEPS_APART = auto()  # no step learned from the scored rows
    LABEL_LEFT_OUT = auto()
    NO_STOPPING = auto()  # no rows steer the training but those that are seen to


@dataclass(eq=False, slots=True)
class Assumption:
    """A guess that the analysis goes on with."""

    site: Site
    reason: str
    premises: Premise = Premise.NONE  # no check that needs one of these has passed

    def granting(self, premises: Premise) -> Assumption:
        self.premises |= premises
        return self


Caveats = frozenset[Gap | Assumption]


class Kind(Enum):
    TRANSFORMER = auto()
    STATISTIC = auto()  # a target encoding if it reads the label
    SELECTION = auto()
    TARGET_ENCODING = auto()
    OVERSAMPLING = auto()
    UNDERSAMPLING = auto()
    LOOK_AHEAD = auto()
    EVENT_WINDOW = auto()  # a value computed from the events of some stretch of time
    ROW_FILTER = auto()  # rows dropped by a statistic of `rows`
    FILL = auto()  # gaps filled; says nothing about what the fill learned
    GAP_INDICATOR = auto()
    AUGMENTATION = auto()  # a random change to each sample, which learns nothing
    CHOICE = auto()  # a parameter, threshold or model picked by its score on `rows`
    CHECKPOINT = auto()  # training stopped or rolled back by its score on `rows`


class Trait(Flag):
    NONE = 0
    GROUPED = auto()  # a value per category, rather than one for all rows
    CROSS_FITTED = auto()  # no row's value comes from its own label
    UNSMOOTHED = auto()
    IMPURITY = auto()  # a selection by `feature_importances_`
    BY_SCORE = auto()  # a selection by a model's score on rows that it was not trained on
    OWN_COLUMN = auto()  # a statistic that is put back into the column that it was taken of
    COUNT = auto()  # how often each value occurs
    PER_ENTITY = auto()  # a statistic of each entity's own rows
    BY_UNIQUE_ID = auto()  # a statistic by an id that no two of the model's rows are known to share
    BOOTSTRAP = auto()  # a resampling that leaves the class ratio alone
    SEARCH = auto()  # a choice made by a search's own folds
    IN_METRIC = auto()  # taken by a function that is named as a metric, or kept among them
    FAR = auto()  # taken in code that the program does not call itself
    SIMULATION = auto()  # part of how made-up data is drawn


@dataclass(eq=False, slots=True)
class Step:
    """Something other than a model that learned from `rows`, or changed them."""

    kind: Kind
    name: str  # "StandardScaler", "the mean of `age`"
    site: Site
    rows: Rows
    traits: Trait = Trait.NONE
    reads: frozenset[str] = frozenset()  # the columns that a statistic summarises
    keys: tuple[str, ...] = ()  # the columns that it is grouped by
    subject: str | None = None  # the variable that holds it, for the remedy
    guess: str | None = None  # set if it is only assumed, as by its name, that it learns
    serial: int = field(default_factory=next_serial)


class Use(NamedTuple):
    """A step's result, put into `rows`."""

    step: Step
    rows: Rows
    site: Site


class Guard(Flag):
    """What a split keeps apart."""

    NOTHING = 0
    TIME = auto()
    ENTITY = auto()
    UNKNOWN = auto()


@dataclass(eq=False, slots=True)
class Split:
    """A split that the program asks for. One fold stands for all, or each is logged."""

    name: str  # "train_test_split", "KFold", "cv=5"
    site: Site
    train: Rows
    test: Rows
    folds: bool
    guard: Guard
    facts: Facts | None = None
    lineage: frozenset[Use] = frozenset()  # of what was split; it counts if no model is in sight
    label: frozenset[str] = frozenset()
    column: str | None = None  # each of its values lies on one side
    gap: int | None = None  # the rows that a splitter by time leaves out between its sides
    backwards: bool = False  # it goes by time, and its training side is the later one
    monitor: bool = False  # its test side is scored only to watch the training
    guess: str | None = None  # set if no split is in sight, and only names suggest one
    names: tuple[str, str] | None = None  # the variables that hold its sides, for the remedy
    assumption: Assumption | None = None  # by which it cuts as an earlier split did
    serial: int = field(default_factory=next_serial)


class LateEvents(NamedTuple):
    """Events after the prediction time that reach a feature."""

    step: Step
    column: str  # that holds their times
    bounded: bool
    days: float | None  # how far their bound lies past the cutoff
    by_join: bool
    cutoff: Evidence


class LabelOverlap(NamedTuple):
    """A gap between the sides of a split that is shorter than the label's horizon."""

    site: Site
    gap: str | None  # "5 rows", "14 days"; None if there is none
    horizon: str
    evidence: Evidence


class Timing(Protocol):
    """When the events behind a model's features and label happened."""

    def late_events(self, held_out: Rows | None) -> Iterable[LateEvents]: ...

    def label_overlap(self, split: Split | None, held_out: Rows) -> LabelOverlap | None: ...


@dataclass(eq=False, slots=True)
class Train:
    name: str
    site: Site
    rows: Rows
    lineage: frozenset[Use] = frozenset()  # the steps behind its features, rows and parameters
    label: frozenset[str] = frozenset()  # the columns that its label is computed from
    label_leak: str | None = None  # how the features give the label away, as a clause
    stacked_on: frozenset[Prediction] = frozenset()  # the predictions among its features
    watched: tuple[Rows, ...] = ()  # the rows that steer its early stopping
    facts: Facts | None = None
    labels: Labels | None = None
    caveats: Caveats = frozenset()  # on the way from the source to its features and labels
    inputs: Inputs | None = None
    validated_inside: bool = False  # it is part of an estimator whose own `fit` holds rows out
    wrapped: bool = False  # a method of an estimator that the project offers for reuse fits it
    presumed: bool = False  # its fit cannot be seen, so its site is where it predicts
    timing: Timing | None = None
    stopping_guess: str | None = None  # set if it is only assumed that the `watched` rows steer it
    serial: int = field(default_factory=next_serial)


@dataclass(eq=False, slots=True)
class Prediction:
    site: Site
    train: Train
    rows: Rows
    lineage: frozenset[Use] = frozenset()  # the steps behind the features that it was given
    guess: str | None = None  # set if only names say that these rows are not the training rows
    caveats: Caveats = frozenset()
    training_mode: str | None = None  # the layer that is in training mode on every path to it
    repeated: bool = False  # a loop makes it several times, of the same model and rows


class Metric(Enum):
    ACCURACY = auto()
    LABELS = auto()  # another measure of predicted classes: F1, a report, a confusion matrix
    ROC = auto()
    PRECISION_RECALL = auto()  # the curve, or its area
    PROBABILITY = auto()  # log loss and the like
    REGRESSION = auto()
    LOSS = auto()  # what a training loop minimises
    OTHER = auto()


@dataclass(eq=False, slots=True)
class Score:
    name: str
    site: Site
    metric: Metric
    predictions: tuple[Prediction, ...]  # several for a blend; none if the model is out of sight
    labels: Labels | None = None
    from_classes: bool = False  # it was given predicted classes, not scores
    thresholded: bool = False  # the program cut scores into classes itself
    swapped: bool = False  # the predictions stand for the truth, and the metric is not symmetric
    lineage: frozenset[Use] = frozenset()  # the choices made after predicting, such as a threshold
    program: str = ""  # the script that computes it, where several share a log
    rows: Rows | None = None  # of the true labels
    internal: bool = False  # a search's or a training loop's own score, which nobody reports
    repeated: bool = False  # it stands for the scores of all rounds of a loop
    caveats: Caveats = frozenset()  # on the way to its arguments
    serial: int = field(default_factory=next_serial)


class BestScore(NamedTuple):
    """The best of the scores that made a choice, reported as it stands."""

    choice: Step
    train: Train | None
    site: Site  # of the report


class Purpose(Enum):
    TRAINING = auto()  # a forward pass and its loss, which a backward pass followed
    INNER = auto()  # part of an estimator's own work, such as its inner folds
    MONITORING = auto()  # a score that turned out to steer a checkpoint


class Amendment(NamedTuple):
    """What later code showed an earlier event to be for."""

    event: Split | Prediction | Score | BestScore
    purpose: Purpose


@dataclass(slots=True)
class Log:
    """One program's events, each list in the order in which they happened and only appended to."""

    splits: list[Split] = field(default_factory=list)
    trains: list[Train] = field(default_factory=list)
    predictions: list[Prediction] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    applied: list[Use] = field(default_factory=list)  # they count where no model is in sight
    complete: bool = True  # False if the program may compute scores that the log lacks
    gaps: list[Gap] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)
    amendments: list[Amendment] = field(default_factory=list)
    best_scores: list[BestScore] = field(default_factory=list)
    called: dict[Rows, str] = field(default_factory=dict)  # "test" or "validation", by its names

    @property
    def empty(self) -> bool:
        """Whether no rule could have anything to say."""
        return not (self.splits or self.trains or self.scores or self.gaps)

    def amended(self) -> Log:
        """The log as the rules should read it."""
        if not self.amendments:
            return self
        monitoring = {event for event, purpose in self.amendments if purpose is Purpose.MONITORING}
        void = {event for event, purpose in self.amendments if purpose is not Purpose.MONITORING}
        return replace(
            self,
            splits=[event for event in self.splits if event not in void],
            predictions=[event for event in self.predictions if event not in void],
            scores=[
                replace(event, internal=True) if event in monitoring else event
                for event in self.scores
                if event not in void
            ],
            best_scores=[event for event in self.best_scores if event not in void],
            amendments=[],
        )
