"""What the name of a column or a data set says, judged by whole words. Doubt means no."""

from __future__ import annotations

import re
from functools import lru_cache


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These stand for an entity even with no "id" beside them.
_ENTITIES = _vocabulary(
    "user customer client patient subject participant speaker device machine sensor store shop "
    "account household student driver player merchant turbine ticker username "
    "cliente paciente usuario kunde utilisateur klient pacjent"
)
# Alone, these are as often a category, a flag or a count.
_ENTITIES_WITH_ID = _ENTITIES | _vocabulary(
    "usr cust acct subj person people member subscriber employee worker visitor buyer seller "
    "vendor supplier borrower applicant donor guest rider passenger author reviewer host manager "
    "athlete child family animal card cardholder policy policyholder company firm outlet "
    "restaurant center centre hospital clinic school facility site station building meter vehicle "
    "engine unit asset equipment battery product item session lesion entity"
)
_IDS = _vocabulary("id uuid guid key identifier")
# "customer_no" is an id, but "num_customer" and "product_code" may be a count and a category.
_NUMBERS = _vocabulary("no nr nbr num number code name ref hash")
_WHOLE_IDS = _vocabulary("uid mrn msisdn imei usubjid")

_DATES = _vocabulary("date datetime timestamp fecha datum horodatage")
_SHORT_DATES = _vocabulary("ts dt")
_PERIODS = _vocabulary("day week month quarter year period")
_EVENTS = _vocabulary(
    "event snapshot transaction trans txn tx order ordered purchase purchased click clicked visit "
    "visited observation observed obs measurement measured reading record recorded log logged "
    "report reported reporting sample sampled pickup trade traded sale sold invoice billing "
    "posted published created occurred sent received captured collected asof unix epoch utc"
)
# A date that describes the entity, or lies ahead, does not say when the row was observed.
_NOT_EVENTS = _vocabulary(
    "birth born dob bday birthday nacimiento naissance death signup sign signed join joined "
    "joining registration registered register reg enrol enroll enrolment enrollment enrolled hire "
    "hired hiring open opened opening onboarding activation subscription membership founded built "
    "release released launch manufacture expiry expiration expire expires due maturity "
    "termination cancel cancellation churn exit end start first last latest earliest next "
    "previous prev min max update updated modified since until to is has days num n count mean avg"
)
_PAST = _vocabulary("lag lagged prev previous prior yesterday last")
_ZONES = _vocabulary("utc gmt local")
_CLOCK_ONLY = frozenset({"time"})

_RARE_EVENTS = _vocabulary(
    "churn churned churner churners fraud frauds fraudulent defaulted defaulter defaulters "
    "anomaly anomalies anomalous stroke attrition attrited exited bankrupt bankruptcy delinquent "
    "chargeback"
)
# "default" is also an everyday word of programming, so it needs company that speaks of credit.
_DEFAULT_CONTEXT = _vocabulary("loan loans credit card payment mortgage debt is has will flag")
_REBALANCED = _vocabulary("balanced resampled oversampled undersampled upsampled downsampled smote")
_FILE_ENDINGS = _vocabulary("csv tsv txt parquet pq xls xlsx json gz zip bz xz")

_MODELLING = _vocabulary("fit train learn finetune tune evaluate score")
_METRICS = _vocabulary(
    "score scores scoring scorer metric metrics eval evaluate evaluation error errors loss report "
    "accuracy acc precision recall f auc roc gini ks mcc kappa matrix mse rmse mae mape smape "
    "rmsle rmspe wape wmape mase nrmse r logloss dice iou bleu rouge ndcg performance"
)

_WORD = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+")
_RUN_TOGETHER = {
    **{entity + "id": (entity, "id") for entity in _ENTITIES_WITH_ID},
    **{word + "date": (word, "date") for word in _EVENTS | _NOT_EVENTS - {"to"}},
    **{"is" + event: ("is", event) for event in _RARE_EVENTS},
    "yearmonth": ("year", "month"),
}
_SPLIT_APART = {("time", "stamp"): "timestamp", ("date", "time"): "datetime", ("as", "of"): "asof"}


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """The lower-case words of a snake-case, camel-case or spaced name, without its digits."""
    found: list[str] = []
    for word in map(str.lower, _WORD.findall(name)):
        if found and (found[-1], word) in _SPLIT_APART:
            found[-1] = _SPLIT_APART[found[-1], word]
        else:
            found.extend(_RUN_TOGETHER.get(word, (word,)))
    return tuple(found)


@lru_cache(maxsize=4096)
def is_entity_name(column: str) -> bool:
    """Whether the column says which user, patient, device or the like a row belongs to."""
    match words(column):
        case [word]:
            return word in _ENTITIES or word in _WHOLE_IDS
        case [*_, noun, last] if last in _IDS:
            return noun in _ENTITIES_WITH_ID
        case [noun, last] if last in _NUMBERS:
            return noun in _ENTITIES or (noun in {"cust", "unit"} and last != "name")
        case ["id", noun]:
            return noun in _ENTITIES_WITH_ID
    return False


def says_id(column: str) -> bool:
    """Whether the name calls its values identifiers: "device_id" does, "device" does not."""
    return not (_IDS | _WHOLE_IDS | {"username", "ticker"}).isdisjoint(words(column))


@lru_cache(maxsize=4096)
def is_time_name(column: str) -> bool:
    """Whether the column says when a row's event happened or its snapshot was taken."""
    parts = words(column)
    if len(parts) > 1 and parts[-1] in _ZONES:
        parts = parts[:-1]
    if not parts or describes_entity(column):
        return False
    *before, last = parts
    if last in _DATES or parts[:2] == ("date", "of") or parts[0] == "fecha":
        return True
    if not before:
        return last in _SHORT_DATES | _CLOCK_ONLY | {"ds", "asof"}
    if last in _SHORT_DATES | _CLOCK_ONLY | {"at", "on"}:
        return before[-1] in _EVENTS
    if parts[0] in _DATES:
        return last in _EVENTS
    return parts == ("year", "month") or (last in _PERIODS and before[-1] in {"snapshot", "asof"})


def is_period_name(column: str) -> bool:
    """Whether the column is called "month", "week" or the like: a time only if more says so."""
    parts = words(column)
    return bool(parts) and parts[-1] in _PERIODS and set(parts[:-1]) <= _EVENTS


@lru_cache(maxsize=4096)
def may_hold_times(column: str) -> bool:
    """Whether the column is an event time if its values turn out to be times."""
    return is_time_name(column) or is_period_name(column)


def says_date(column: str) -> bool:
    """Whether the name calls its values points in time: "timestamp" does, "time" does not."""
    return not (_DATES | {"snapshot", "asof"}).isdisjoint(words(column))


def describes_entity(column: str) -> bool:
    """Whether a date of this name would be an attribute, such as a birth or sign-up date."""
    parts = words(column)
    # "date_client" names no event, so it says since when there is a client.
    if not _ENTITIES.isdisjoint(parts[-1:]) and _EVENTS.isdisjoint(parts):
        return True
    if "created" in parts and not _ENTITIES.isdisjoint(parts):
        return True
    return not _NOT_EVENTS.isdisjoint(parts)


def is_rare_event_name(text: str) -> bool:
    """Whether a label, or a data set's file name, is named for an event that is seldom seen."""
    parts = set(words(re.split(r"[/\\]", text)[-1])) - _FILE_ENDINGS
    if parts & _REBALANCED:
        return False
    if "default" in parts:
        return len(parts) == 1 or bool(parts & (_DEFAULT_CONTEXT | _RARE_EVENTS))
    return bool(parts & _RARE_EVENTS)


def suggests_modelling(function: str) -> bool:
    """Whether a function is named for training or scoring, as `fit_one_cycle` is."""
    return not _MODELLING.isdisjoint(words(function)[:1])


def suggests_metric(function: str) -> bool:
    return not _METRICS.isdisjoint(words(function))


def suggests_a_check(function: str) -> bool:
    """Whether a function is named for checking arguments, as `validate_metric_inputs` is."""
    return words(function)[-1:] in (("input",), ("inputs",), ("args",), ("arguments",))


def says_past(column: str) -> bool:
    """Whether the column is named as an earlier value of something, as `sales_lag_1` is."""
    return not _PAST.isdisjoint(words(column))


def says_row_number(column: str) -> bool:
    """Whether the column is named as a row's number. pandas calls a saved index "Unnamed: 0"."""
    return not (_IDS | {"unnamed", "index", "row", "rownames"}).isdisjoint(words(column))


_PREDICTION_TIMES = _vocabulary("snapshot cutoff asof")
_PREDICTION_EVENTS = _vocabulary(
    "prediction scoring score observation obs reference ref decision application anchor index"
)
_TIME_WORDS = _DATES | _SHORT_DATES | _PREDICTION_TIMES | _CLOCK_ONLY
_BEGINNINGS = _vocabulary(
    "birth born dob signup sign signed join joined joining registration registered enrolment "
    "enrollment enrolled hire hired onboarding activation founded first"
)
_OCCASIONS = _vocabulary(
    "order invoice transaction trans txn tx receipt basket cart session visit event purchase "
    "payment trip ride ticket booking call message click review shipment"
)


@lru_cache(maxsize=4096)
def names_a_moment(column: str) -> bool:
    """Whether the values are points in time, whatever happened at them."""
    parts = words(column)
    if len(parts) > 1 and parts[-1] in ("at", "on"):
        return parts[0] not in ("is", "has")
    if parts[-1:] in (("id",), ("days",)) or _names_a_length(parts):
        return False
    return is_prediction_time_name(column) or not _TIME_WORDS.isdisjoint(parts)


def _names_a_length(parts: tuple[str, ...]) -> bool:
    """Whether "time" means how long, as in "resolution_time", and not when."""
    if "time" not in parts or not (_DATES | _SHORT_DATES | _PREDICTION_TIMES).isdisjoint(parts):
        return False
    return len(parts) > 1 and (parts[-1] != "time" or parts[-2] not in _TIMED)


_TIMED = _EVENTS | _OCCASIONS | _PREDICTION_EVENTS | _vocabulary("start end checkin login create")


@lru_cache(maxsize=4096)
def is_prediction_time_name(column: str) -> bool:
    """Whether the column says as of when a row is predicted."""
    parts = words(column)
    if parts[:2] == ("cut", "off"):
        parts = ("cutoff", *parts[2:])
    dated = (_DATES | _SHORT_DATES | _PERIODS | _CLOCK_ONLY | {"at", "on"}).issuperset(parts[-1:])
    if not _PREDICTION_TIMES.isdisjoint(parts):
        return dated or parts[-1] in _PREDICTION_TIMES
    return dated and len(parts) == 2 and parts[0] in _PREDICTION_EVENTS


def names_a_beginning(column: str) -> bool:
    """Whether a date of this name says since when an entity exists."""
    parts = words(column)
    made = not {"created", "opened", "open"}.isdisjoint(parts) and not _ENTITIES.isdisjoint(parts)
    return made or not _BEGINNINGS.isdisjoint(parts)


def may_concern_time(column: str) -> bool:
    """Whether a filter on the column could narrow rows to a period."""
    loose = {"days", "weeks", "months", "age", "ago", "window", "split", "past", "future", "before"}
    return names_a_moment(column) or not (_PERIODS | _TIME_WORDS | loose).isdisjoint(words(column))


def names_an_occasion(name: str) -> bool:
    """Whether a key or a table is named for single events, such as orders, not for who has them."""
    nouns = {word.removesuffix("s") for word in words(name)} | set(words(name))
    return not is_entity_name(name) and not (_OCCASIONS | {"log", "history"}).isdisjoint(nouns)


def is_table_of_counts(metric: str) -> bool:
    """The largest cell of a confusion matrix sets a colour scale, and is no best score."""
    return "matrix" in words(metric)
