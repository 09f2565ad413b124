"""The two rules for the weight of a word."""

from typing import Any

import numpy as np

from recsys.base.arrays import Doubles
from recsys.base.errors import InputError
from recsys.text.encoder import TextEncoder
from recsys.text.words.vectors import Words

# In a catalogue the commonest words are its genres, not "the" and "of". The papers' values of a
# would all but drop them, so with learned words a weight halves only at this probability.
_LEARNED_A = 0.1


class SIF(TextEncoder):
    """Arora, Liang and Ma (2017): weights a / (a + p), and one common component removed."""

    name = "sif"
    usual_components = 1
    stored_settings = (*TextEncoder.stored_settings, "a")

    def __init__(
        self, words: Words | None = None, *, a: float | None = None, **options: Any
    ) -> None:
        super().__init__(words, **options)
        if a is not None and not 0 < a < np.inf:
            raise InputError(f"a must be above 0, not {a!r}")
        self.a = a or (1e-3 if words else _LEARNED_A)

    def weigh(self, p: Doubles, all_p: Doubles, mean_length: float) -> Doubles:
        return self.a / (self.a + p)


class USIF(TextEncoder):
    """Ethayarajh (2018): weights a / (a/2 + p) with a derived, and five components by share."""

    name = "usif"
    usual_components = 5
    per_dimension = True

    def weigh(self, p: Doubles, all_p: Doubles, mean_length: float) -> Doubles:
        """α is the share of words more frequent than chance in a text; a = (1 − α) / (αV/2)."""
        size = len(all_p)
        frequent = int(np.count_nonzero(all_p > 1 - (1 - 1 / size) ** mean_length))
        if frequent in (0, size):  # No word stands out, and the weights tend to one constant.
            return np.full(len(p), 2.0)
        alpha = frequent / size
        a = max((1 - alpha) / (alpha * size / 2), 0 if self.words else 2 * _LEARNED_A)
        return a / (a / 2 + p)


ENCODERS: dict[str, type[TextEncoder]] = {"sif": SIF, "usif": USIF}
