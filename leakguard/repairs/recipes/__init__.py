"""The repairs that edit a statement where it stands."""
