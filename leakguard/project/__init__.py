"""From paths to findings: discovery, scheduling, worker processes, the cache and the session."""
