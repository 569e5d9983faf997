"""The columns, what the business knows about them, and how hard a run works."""

from dataclasses import dataclass

CUSTOMER = "customer_id"
TIME = "month"
LABEL = "churned"
EVENT_TIME = "event_time"
EVENT_KIND = "kind"
EVENT_WINDOW_DAYS = 28  # before a snapshot, in which its events are counted

# A run leaves out any entry below whose columns the data lacks.
RATIOS = {
    "active_share": ("active_days", "days_since_signup"),
    "spend_per_order": ("monthly_spend", "orders"),
}
DIFFERENCES = {"order_change": ("orders", "orders_month_before")}
FILL_GROUP = "plan"
FILLED_BY_GROUP = ("monthly_spend",)  # a premium customer's typical spend is not a basic one's
KEEP = ("support_tickets", "discount_share")  # the retention team acts on these


@dataclass(frozen=True)
class Effort:
    """The sizes that trade a run's time against its quality."""

    trees: int  # in the bagged ensemble; the forest has four times as many
    tuning_rounds: int
    final_learning_rate: float
    shuffles: int  # of each column, for permutation importance
    inner_folds: int  # for selection and stacking
    draws: int = 20  # of the bootstrap that gives the test score its interval


FULL = Effort(
    trees=50, tuning_rounds=4, final_learning_rate=0.02, shuffles=2, inner_folds=3, draws=400
)
QUICK = Effort(
    trees=5, tuning_rounds=2, final_learning_rate=0.05, shuffles=1, inner_folds=2, draws=80
)


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    effort: Effort = FULL
    recall_target: float = 0.7
    budget: float = 0.4  # the largest share of customers that can be contacted
    keep: tuple[str, ...] = KEEP
    horizon: int = 2  # the periods after a snapshot that it takes to know its label

    @property
    def gap(self) -> int:
        """The periods to leave out before held-out ones, so that no training label needs them."""
        return self.horizon - 1
