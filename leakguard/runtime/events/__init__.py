"""Turn intercepted calls into the events that the rules read."""
