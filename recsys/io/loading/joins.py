"""Catching ids that do not join, which would otherwise pass for misses or missing vectors."""

from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.data.embeddings import Embeddings
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists

# Fewer ids than this can miss each other by chance, or be new users.
_TOO_MANY_FOR_CHANCE = 100


def check_vectors(lists: ItemLists, name: str, space: Embeddings) -> None:
    check_known(lists, name, space.ids, "the embeddings")


def check_known(lists: ItemLists, name: str, ids: Ids, source: str) -> None:
    """Stop if `ids` hold none of the items, and say so if they lack many."""
    known = ids.locate(lists.item_ids) >= 0
    if known.all() or not (entries := lists.item_counts.sum()):
        return
    share = lists.item_counts[known].sum() / entries
    if share == 0:
        raise InputError(f"no item id of {name} is in {source}: {_examples(lists.item_ids, ids)}")
    if share < 0.95:
        log.warning("Only %.1f%% of the items of %s are in %s.", 100 * share, name, source)


def check_join(
    lists: ItemLists, name: str, other: ItemLists | None, other_name: str, *, new_users: bool
) -> None:
    """Stop if the two have no id in common, and say so if they have few.

    With `new_users`, a few users may all be unknown to `other`, as in a request handler.
    """
    if other is None:
        return
    for what, ours, theirs, least in (
        ("user", lists.key_ids, other.key_ids, least_users(new_users)),
        ("item", lists.item_ids, other.item_ids, _TOO_MANY_FOR_CHANCE),
    ):
        fewer, more = sorted((ours, theirs), key=len)
        if len(fewer) < least or (what == "item" and len(lists) < _TOO_MANY_FOR_CHANCE):
            continue
        check_share((more.locate(fewer) >= 0).mean(), what, name, ours, other_name, theirs)


def least_users(new_users: bool) -> int:
    """From this many on, users who do not join are a mistake."""
    return _TOO_MANY_FOR_CHANCE if new_users else 1


def check_share(
    share: float, what: str, name: str, ours: Ids, other_name: str, theirs: Ids
) -> None:
    """`share` is that of the smaller set of ids which is also in the larger."""
    if share == 0:
        raise InputError(f"{name} and {other_name} share no {what} id: {_examples(ours, theirs)}")
    if share < 0.1:
        message = "%s and %s share only %.1f%% of their %s ids: %s."
        log.warning(message, name, other_name, 100 * share, what, _examples(ours, theirs))


def _examples(ours: Ids, theirs: Ids) -> str:
    return f"they look like {ours.values.head(3).to_list()} and {theirs.values.head(3).to_list()}"
