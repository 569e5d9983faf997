"""Moving a step behind the split, or into a Pipeline."""
