"""Joining several facets of the items, such as taste and categories, into one space."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from recsys.base.arrays import Floats
from recsys.data.items.embeddings import Embeddings
from recsys.data.items.provenance import Provenance

_PREFIX = "blend of "


@dataclass(frozen=True, eq=False)
class Blend:
    """Facets to add to a leading one. The blend's cosine is the weighted mean of the facets'.

    The leading facet is left out since it changes with each retraining, and these do not.
    """

    facets: Mapping[str, Embeddings]
    weights: Mapping[str, float]
    """Each facet's share of the cosine. The leading facet has the rest."""

    def onto(self, leading: Embeddings) -> Embeddings:
        """The blend, over the leading facet's items and then any others. A blend stays as it is."""
        if not self.facets or leading.provenance.encoder.startswith(_PREFIX):
            return leading
        ids = leading.ids
        for facet in self.facets.values():
            ids = ids.union(facet.ids)
        spaces = (leading, *self.facets.values())
        shares = (1 - sum(self.weights.values()), *(self.weights[name] for name in self.facets))
        parts, known = [], np.zeros(len(ids), np.bool_)
        for space, share in zip(spaces, shares, strict=True):
            rows = space.rows_of(ids)
            parts.append(np.float32(max(share, 0) ** 0.5) * _with_centre(space)[rows])
            known |= rows >= 0
        provenance = Provenance(
            encoder=_PREFIX + ", ".join([leading.provenance.encoder, *self.facets]),
            revision=f"{leading.provenance.revision} {dict(self.weights)}",
            corpus=" + ".join(space.provenance.corpus for space in spaces),
        )
        return Embeddings(np.hstack(parts) * known[:, None], ids, provenance)


def _with_centre(space: Embeddings) -> Floats:
    """An item that lacks a facet gets the facet's mean, so as not to look unlike all others."""
    return np.vstack([space.vectors, space.centre[None]])
