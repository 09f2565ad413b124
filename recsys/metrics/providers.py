"""How exposure is shared among the providers of the items, such as brands or sellers."""

import numpy as np
import polars as pl

from recsys.data.items.catalogue import Catalogue
from recsys.metrics.attention import Exposure
from recsys.metrics.exposure import gini_index
from recsys.metrics.scoring import Reference, exposure_metric


def exposure_by(column: str, exposure: Exposure, catalogue: Catalogue) -> pl.DataFrame:
    """A row for each label of the column, the most exposed first.

    `items` is its number of items, `slots` its share of all slots, and `exposure` that share with
    slots weighted by position. An item with several labels counts for each.
    """
    labels = catalogue.labels(column)
    shown, count = labels.for_keys(exposure.ids), len(labels.item_ids)
    shares = {
        name: np.bincount(shown.items, amounts[shown.users], count) / max(amounts.sum(), 1)
        for name, amounts in (("slots", exposure.slots), ("exposure", exposure.attention))
    }
    frame = pl.DataFrame({"label": labels.item_ids.values, "items": labels.item_counts, **shares})
    return frame.sort("exposure", descending=True, maintain_order=True)


@exposure_metric("provider", lower_is_better=True)
def provider_gini(exposure: Exposure, reference: Reference) -> float:
    """Of the providers' position-weighted exposure: 0 if all have the same."""
    shares = _by_provider(exposure, reference).to_numpy()
    return gini_index(shares, len(shares))


@exposure_metric("provider", lower_is_better=True)
def providers_unshown(exposure: Exposure, reference: Reference) -> float:
    """The number of providers with no item in any slate."""
    return float((_by_provider(exposure, reference) == 0).sum())


def _by_provider(exposure: Exposure, reference: Reference) -> pl.Series:
    assert reference.provider is not None
    assert reference.catalogue is not None
    return exposure_by(reference.provider, exposure, reference.catalogue)["exposure"]
