"""Measure how much of a score is due to each finding, by replaying the run on copies."""
