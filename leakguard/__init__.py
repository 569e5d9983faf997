"""Find data leakage and misleading evaluation in machine-learning code."""
