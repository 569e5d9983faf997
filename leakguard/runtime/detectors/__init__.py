"""Tests on the data itself, for what no hook can see."""
