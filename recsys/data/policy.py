"""What a list may show, and what counts as a hit. Every stage asks here."""

from dataclasses import dataclass

from recsys.data.lists import ItemLists


@dataclass(frozen=True, eq=False)
class ShowPolicy:
    """A `history` is keyed by user; what comes back is keyed like the lists that were given."""

    allow_repeats: bool = False
    """Whether an item that the user has had may be shown, and is a hit."""

    def hidden(self, history: ItemLists, lists: ItemLists) -> ItemLists | None:
        """What each list may not show, for retrieval to pass over; None if there is nothing."""
        if self.allow_repeats:
            return None
        own = history.for_lists(lists)
        return own if own.disliked is None else own.extended(own.disliked)

    def admit(self, candidates: ItemLists, history: ItemLists | None) -> ItemLists:
        """The candidates that may be shown."""
        return self._without_repeats(candidates, history)

    def hits(self, truth: ItemLists, history: ItemLists | None) -> ItemLists:
        """The held-out items that count."""
        return self._without_repeats(truth, history)

    def _without_repeats(self, lists: ItemLists, history: ItemLists | None) -> ItemLists:
        if history is None or self.allow_repeats:
            return lists
        return lists.without(history if lists.requests is None else history.for_lists(lists))
