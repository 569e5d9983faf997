"""Writing splits, fits, predictions and scores to the log."""
