"""Versatility: a bonus for items that belong to several categories.

An item of one category is unlike most others, so a cosine alone fills slates with such items, and
the slates then span few categories. This term makes up for that.
"""

import numpy as np

from recsys.base.arrays import Doubles
from recsys.base.errors import InputError
from recsys.rerank.terms.term import Fitting


def versatility(fitting: Fitting) -> Doubles:
    """log(the item's number of categories) / log(the most that any has): 0 for one, or none."""
    catalogue = fitting.sample.catalogue
    if catalogue is None or catalogue.category is None:
        raise InputError("versatility needs a column of categories: give --items, or items=")
    labels = catalogue.labels(catalogue.category)
    counts = np.append(labels.for_keys(fitting.ids).lengths, 1)
    return np.asarray(np.log(np.maximum(counts, 1)) / np.log(max(labels.longest, 2)))
