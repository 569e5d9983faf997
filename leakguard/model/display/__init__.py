"""A finding as text for people, as the command, an audit and a guard all show it."""
