"""The table algebra, into which each data frame library is translated."""
