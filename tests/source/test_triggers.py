"""A file is passed over if it lacks a trigger's first word, so each match must start with it."""

import re

from leakguard.libraries import descriptions


def test_no_trigger_has_an_alternative_outside_its_groups():
    triggers = [trigger for spec in descriptions() for trigger in spec.triggers]
    patterns = [it for each in triggers for it in ([each] if isinstance(each, str) else each)]
    assert patterns
    for pattern in patterns:
        outside, removed = re.sub(r"\\.|\[.*?\]", "", pattern), 1
        while removed:
            outside, removed = re.subn(r"\([^()]*\)", "", outside)
        assert "|" not in outside, pattern
