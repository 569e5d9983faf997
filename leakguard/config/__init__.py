"""Settings, rule selection and path patterns."""
