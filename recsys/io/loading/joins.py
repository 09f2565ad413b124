"""Catching ids that do not join, which would otherwise pass for misses or missing vectors."""

from recsys.base.errors import InputError
from recsys.base.notices import Remark, notify
from recsys.data.ids import Ids
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.data.log.stats import LogStats
from recsys.data.matrices import RowNumbers

# Fewer ids than this can miss each other by chance, or be new users.
_TOO_MANY_FOR_CHANCE = 100


def check_vectors(lists: ItemLists | LogStats, name: str, space: Embeddings) -> None:
    check_known(lists, name, space.ids, "the embeddings")


def check_known(lists: ItemLists | LogStats, name: str, ids: Ids, source: str) -> None:
    """Stop if `ids` hold none of the items, and say so if they lack many."""
    known = ids.locate(lists.item_ids) >= 0
    if known.all() or not (entries := lists.item_counts.sum()):
        return
    share = lists.item_counts[known].sum() / entries
    if share == 0:
        raise InputError(f"no item id of {name} is in {source}: {_examples(lists.item_ids, ids)}")
    if share < 0.95:
        notify(Remark(f"Only {share:.1%} of the items of {name} are in {source}."))


def check_join(
    lists: ItemLists, name: str, other: ItemLists | None, other_name: str, *, new_users: bool
) -> None:
    """Stop if the two have no id in common, and say so if they have few.

    With `new_users`, a few users may all be unknown to `other`, as in a request handler.
    """
    if other is None:
        return
    if isinstance(lists.key_ids, RowNumbers) and (lists.key_ids.locate(_users(other)) < 0).any():
        raise InputError(
            f"{name} are {len(lists):,} rows for users with no names, but {other_name} have "
            f"{len(_users(other)):,} users, not all from 0 to {len(lists) - 1:,}; say whose the "
            "rows are with users= in from_arrays"
        )
    key, keys, other_keys = "request", lists.key_ids, other.key_ids
    if lists.requests is None or other.requests is None:
        key, keys, other_keys = "user", _users(lists), _users(other)
    check_ids(key, name, keys, other_name, other_keys, least_users(new_users))
    if len(lists) >= _TOO_MANY_FOR_CHANCE:
        check_ids("item", name, lists.item_ids, other_name, other.item_ids)


def check_ids(
    what: str,
    name: str,
    ours: Ids,
    other_name: str,
    theirs: Ids,
    least: int = _TOO_MANY_FOR_CHANCE,
) -> None:
    """Two sets of ids, unless one has fewer than `least`."""
    fewer, more = sorted((ours, theirs), key=len)
    if len(fewer) >= least:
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
        text = f"{name} and {other_name} share only {share:.1%} of their {what} ids"
        notify(Remark(f"{text}: {_examples(ours, theirs)}."))


def _users(lists: ItemLists) -> Ids:
    return lists.key_ids if lists.requests is None else lists.requests.user_ids


def _examples(ours: Ids, theirs: Ids) -> str:
    return f"they look like {ours.values.head(3).to_list()} and {theirs.values.head(3).to_list()}"
