"""The base of a user's own re-ranker, written in plain NumPy for one list at a time."""

from abc import abstractmethod
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from recsys.base.arrays import Floats, Offsets
from recsys.base.errors import InputError
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.method import Method
from recsys.rerank.methods.mmr import MMR


class Reranker(Method):
    """Subclass it, add fields, and write `order`. Rules, the learned gain and tuning come free."""

    @abstractmethod
    def order(self, vectors: Floats, gain: Floats, k: int) -> ArrayLike:
        """The positions of k of the candidates, best first.

        Candidates come by falling gain, which is scaled to [0, 1] unless it is learned. `vectors`
        are unit rows, or zeros for an item that has none. k is at most their number.
        """

    def choose(self, batch: PreparedBatch) -> Offsets:
        lists, by_gain = batch.candidates, batch.candidates.order_by(-batch.gains)
        preference = np.zeros(len(lists.items), np.float32)
        for user, (start, stop) in enumerate(pairwise(lists.offsets.tolist())):
            if not (n := stop - start):
                continue
            entries = by_gain[start:stop]
            rows, gain = batch.rows.take(lists.items.take(entries)), batch.gains.take(entries)
            if batch.learned is None:
                gain = (gain - gain[-1]) / ((gain[0] - gain[-1]) or 1)
            # Under caps any candidate may be needed, so the whole order is asked for.
            k = n if batch.cap_groups else min(batch.k, n)
            own = batch.space.vectors.take(rows, axis=0)
            own[rows < 0] = 0
            order = np.asarray(self.order(own, gain, k))
            valid = order.dtype.kind in "iu" and order.shape == (k,)
            if not valid or len({at for at in order.tolist() if 0 <= at < n}) < k:
                raise InputError(
                    f"{type(self).__name__}.order must return {k} distinct positions below "
                    f"{n}; for user {lists.key_ids[user]!r} it gave {order.tolist()}"
                )
            preference[entries.take(order)] = np.arange(k, 0, -1)
        top_k = MMR(diversity=0)
        return top_k.run(top_k.problem(batch)._replace(gains=preference))
