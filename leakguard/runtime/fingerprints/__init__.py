"""Recognise rows and columns by their values, through copies, splits and transforms."""
