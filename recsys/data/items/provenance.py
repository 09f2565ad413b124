"""How a set of vectors was made, which decides whose densities may be compared."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recsys.base.errors import InputError
from recsys.base.settings import Settings


class Provenance(Settings):
    encoder: str = "unknown"
    revision: str = ""
    """The encoder's version or settings."""
    tokenizer: str = ""
    pooling: str = ""
    normalisation: str = "l2"
    window: int | None = None
    masking: str = ""
    corpus: str = ""
    """A fingerprint of the data that the encoder was fitted on."""
    calculation: int = 1

    def require_same(self, other: "Provenance") -> None:
        """Densities from different provenance are on different scales."""
        self._require_equal(other, list(Provenance.model_fields))

    def require_same_recipe(self, other: "Provenance") -> None:
        """Allows a retraining on other data, and vectors whose origin is not recorded."""
        if "unknown" not in (self.encoder, other.encoder):
            self._require_equal(other, ["encoder", "tokenizer", "pooling", "normalisation"])

    def _require_equal(self, other: "Provenance", fields: list[str]) -> None:
        differences = [
            f"{field} {getattr(self, field)!r} against {getattr(other, field)!r}"
            for field in fields
            if getattr(self, field) != getattr(other, field)
        ]
        if differences:
            raise InputError(
                "these vectors come from different spaces, whose densities do not compare: "
                + "; ".join(differences)
            )


def fingerprint(*arrays: NDArray[Any]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]
