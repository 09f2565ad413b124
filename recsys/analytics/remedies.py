"""Remedies for hubness and anisotropy that yield vectors."""

import numpy as np

from recsys.data.embeddings import Embeddings

# Below this length, what is left of a unit vector is rounding error and has no direction.
_NOTHING_LEFT = 1e-5


def centre(space: Embeddings) -> Embeddings:
    """Subtract the mean vector and scale to length 1 again (Suzuki et al., 2013).

    An item without a vector stays so, and one that lies on the mean loses its vector.
    """
    moved = space.vectors - space.centre
    moved *= (space.has_vector & (np.linalg.norm(moved, axis=1) > _NOTHING_LEFT))[:, None]
    steps = f"{space.provenance.normalisation}, centred"
    return Embeddings(
        moved, space.ids, space.provenance.model_copy(update={"normalisation": steps})
    )
