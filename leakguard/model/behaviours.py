"""What a library's function, method or class does, as far as a safe repair depends on it."""

from enum import Flag, auto


class Behaviour(Flag):
    UNKNOWN = 0

    # Which rows come out. A name with none of these is taken to filter or reorder them.
    KEEPS_ROWS = auto()  # one row for each row of its first table, in the same order
    KEEPS_ROWS_BY_COLUMNS = auto()  # the same, if it is told to work along the columns
    SIDE_BY_SIDE = auto()  # it joins a list of tables, row by row
    STACKS = auto()  # it puts tables below one another, unless told to work along the columns
    STACKS_VECTORS = auto()  # it puts single columns end to end, though tables side by side
    LOOKS_UP = auto()  # it keeps rows in a left join with one row for each key
    JOINS_BY_INDEX = auto()  # it puts another table's columns beside its own
    SPLITS_IN_PAIRS = auto()  # two parts for each argument; equal options cut equal lengths alike
    BY_POSITION = auto()  # an indexer that takes positions, not labels
    RESHAPES = auto()
    COUNTS_ROWS = auto()
    IN_PLACE = auto()  # it changes or reorders its receiver, or else its first argument

    # What they come in, if not in what they came.
    GIVES_PANDAS = auto()
    GIVES_ARRAY = auto()
    GIVES_LIST = auto()
    GIVES_OTHER = auto()  # something whose rows cannot be picked by position
    NEW_INDEX = auto()  # the rows are numbered from 0
    OTHER_INDEX = auto()
    READS = auto()  # the rows are numbered from 0, unless a column is named as the index

    # What becomes of the values.
    KEEPS_VALUES = auto()
    FILLS = auto()
    TESTS = auto()  # it gives true or false for each value
    SUMMARISES = auto()  # a statistic that a part of the rows estimates, unlike a sum
    CENTRAL = auto()  # one that filling gaps with it leaves much as it was
    COUNTS = auto()  # one that is 0 for a group without rows
    BOUNDS = auto()  # the values that it learned from end up within a range; others need not
    NEEDS_RANGE = auto()  # it fails, or wraps around, outside a range
    CASTS = auto()
    PARSES_TIMES = auto()
    WIDENS = auto()  # one column becomes several
    DISPLAYS = auto()  # it only prints or draws, or computes something for that

    # Estimators.
    FITS = auto()
    APPLIES = auto()
    RESAMPLES = auto()
    CROSS_VALIDATES = auto()  # a function of a model, rows and labels
    CANNOT_TRANSFORM = auto()  # it handles only the rows that it is fitted on
    REFUSES_NEW_CATEGORIES = auto()  # unless `handle_unknown` says otherwise
    LEARNS_WIDTH = auto()  # the number of its columns depends on the rows
    PER_FITTED_ROW = auto()  # an attribute with a value for each row of the last fit
    TAKES_ITERATORS = auto()
    KEEPS_COLUMNS = auto()
    MARGINS_ONLY = auto()  # a classifier without `predict_proba`, unless `probability` is set
    NO_PLAIN_SCORES = auto()  # a classifier whose scores may be absent, or of another shape
