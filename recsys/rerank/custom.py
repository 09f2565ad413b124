"""The base of a user's own re-ranker, written in plain NumPy for one list at a time."""

from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from recsys.base.arrays import Floats, Offsets
from recsys.base.errors import InputError
from recsys.rerank.base import Method
from recsys.rerank.mmr import MMR
from recsys.rerank.request import Request


class Reranker(Method):
    """Subclass it, add fields, and write `order`. Rules, the learned gain and tuning come free."""

    @abstractmethod
    def order(self, vectors: Floats, gain: Floats, k: int) -> ArrayLike:
        """The positions of k of the candidates, best first.

        Candidates come by falling gain, which is scaled to [0, 1] unless it is learned. `vectors`
        are unit rows, or zeros for an item that has none. k is at most their number.
        """

    def choose(self, request: Request) -> Offsets:
        lists, by_gain = request.candidates, request.candidates.order_by(-request.gains)
        preference = np.zeros(len(lists.items), np.float32)
        for user in np.flatnonzero(lists.lengths).tolist():
            entries = by_gain[lists.offsets[user] : lists.offsets[user + 1]]
            rows, gain = request.rows[lists.items[entries]], request.gains[entries]
            if request.learned is None:
                gain = (gain - gain[-1]) / ((gain[0] - gain[-1]) or 1)
            # Under caps any candidate may be needed, so the whole order is asked for.
            k = len(entries) if request.cap_groups else min(request.k, len(entries))
            vectors = request.space.vectors[rows] * (rows >= 0)[:, None]
            order = np.asarray(self.order(vectors, gain, k))
            valid = order.dtype.kind in "iu" and order.shape == (k,)
            if not valid or len(np.intersect1d(order, np.arange(len(entries)))) < k:
                raise InputError(
                    f"{type(self).__name__}.order must return {k} distinct positions below "
                    f"{len(entries)}; for user {lists.user_ids[user]!r} it gave {order.tolist()}"
                )
            preference[entries[order]] = np.arange(k, 0, -1)
        top_k = MMR(diversity=0)
        return top_k.run(top_k.job(request)._replace(gains=preference))
