"""Repairs: a rule asks for one, a recipe plans it from the run, and libcst makes the edit."""
