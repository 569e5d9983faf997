"""Settings, rule selection and path patterns."""

from leakguard.config.settings import RuleSelection

Selection = RuleSelection  # the name under which release 0.1.0 pickled it with a guarded model
