"""What a repair must know of Python's built-ins."""

from leakguard.libraries.python import SPEC
from leakguard.model.behaviours import Behaviour

SPEC.behaves(Behaviour.KEEPS_ROWS | Behaviour.KEEPS_VALUES | Behaviour.GIVES_LIST, "list")
SPEC.behaves(Behaviour.COUNTS_ROWS, "len")
SPEC.behaves(Behaviour.IN_PLACE, "append extend remove reverse clear setdefault")
SPEC.behaves(Behaviour.DISPLAYS, "print enumerate zip range sorted str format Counter")
