"""What a repair must know of the preprocessing of Keras."""

from leakguard.libraries.keras import SPEC
from leakguard.model.behaviours import Behaviour

WIDTH_ARGUMENTS = ("input_dim", "input_shape", "in_features", "shape")  # of a first layer

SPEC.behaves(Behaviour.FITS, "fit_on_texts")
SPEC.behaves(Behaviour.APPLIES | Behaviour.GIVES_OTHER, "texts_to_sequences texts_to_matrix")
SPEC.behaves(Behaviour.KEEPS_ROWS | Behaviour.GIVES_ARRAY, "pad_sequences to_categorical")
SPEC.behaves(Behaviour.WIDENS, "to_categorical")
SPEC.behaves(Behaviour.LEARNS_WIDTH | Behaviour.TAKES_ITERATORS, "Tokenizer")
