"""Counting the lists that get no slate, and so have no row in the output."""

from dataclasses import dataclass
from typing import Any

from recsys.base.notices import Notice, notify
from recsys.data.lists import ItemLists


@dataclass(frozen=True)
class NoSlate(Notice):
    key: str
    count: int
    example: Any

    def __str__(self) -> str:
        return (
            f"{self.key.title()}s with no slate, as all their candidates were seen, shown or "
            f"blocked: {self.count:,}, such as {self.example!r}."
        )


def note_lost_lists(slates: ItemLists) -> None:
    if count := len(slates) - slates.active_users:
        key = "user" if slates.requests is None else "request"
        notify(NoSlate(key, count, slates.key_ids[int(slates.lengths.argmin())]))
