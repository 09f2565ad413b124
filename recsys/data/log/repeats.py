"""Whether a job's lists are meant to hold items that their users have had."""

from recsys.base.notices import Remark, notify
from recsys.base.progress import log
from recsys.data.lists import ItemLists
from recsys.data.options import Repeats
from recsys.data.policy import ShowPolicy

SAMPLE = 2_500
"""The lists that are enough to tell."""
# A model that filters seen items has none, but its log may be a little older than the one given.
_OF_TOP_K, _OF_TRUTH = 0.01, 0.02
_LEAKED = 0.9


def policy_for(
    repeats: Repeats,
    ranked: list[ItemLists],
    history: ItemLists | None,
    truth: ItemLists | None,
    k: int,
) -> ShowPolicy:
    """'auto' allows repeats if the truth and some system's top k both clearly hold them."""
    if history is None or truth is None:
        return ShowPolicy(allow_repeats=repeats == "allow")
    of_truth = repeat_share(truth, history)
    if of_truth > _LEAKED:
        notify(Remark("The events hold nearly all of the truth; give the training events only."))
    if repeats != "auto" or of_truth < _OF_TRUTH:
        return ShowPolicy(allow_repeats=repeats == "allow")
    of_top = max(repeat_share(lists.head(k), history) for lists in ranked)
    allowed = of_top >= _OF_TOP_K
    log.info(
        "Items that the user has had are %.0f%% of the truth and %.0f%% of the top %d, so %s.",
        *(100 * of_truth, 100 * of_top, k),
        "they may be shown and are hits; --repeats exclude leaves them out"
        if allowed
        else "they are left out of both; --repeats allow keeps them",
    )
    return ShowPolicy(allow_repeats=allowed)


def repeat_share(lists: ItemLists, history: ItemLists) -> float:
    """The share of the entries that their users have had."""
    return (
        1 - len(ShowPolicy().hits(lists, history).items) / len(lists.items)
        if len(lists.items)
        else 0.0
    )
