"""Warnings that carry their own counts, so that they add up over batches and are worded once."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, fields, replace
from typing import ClassVar, Self

from recsys.base.progress import log


@dataclass(frozen=True)
class Notice(ABC):
    """Subclass it as a frozen dataclass, and word it in `__str__`.

    Two notices are of one kind when they agree in every field that is neither counted nor an
    example. Such notices add up.
    """

    counted: ClassVar[tuple[str, ...]] = ("count",)
    """Numbers add up. Frozen sets unite, for things that several batches may share."""
    examples: ClassVar[tuple[str, ...]] = ("example",)
    """A sum keeps those of its first notice."""

    @abstractmethod
    def __str__(self) -> str: ...

    @property
    def kind(self) -> Hashable:
        varying = (*self.counted, *self.examples)
        return type(self), *(getattr(self, f.name) for f in fields(self) if f.name not in varying)

    def __add__(self, other: Self) -> Self:
        sums = {}
        for name in {field.name for field in fields(self)}.intersection(self.counted):
            ours, theirs = getattr(self, name), getattr(other, name)
            sums[name] = ours | theirs if isinstance(ours, frozenset) else ours + theirs
        return replace(self, **sums)


@dataclass(frozen=True)
class Remark(Notice):
    """A warning with nothing to count. Equal ones are given once."""

    text: str

    def __str__(self) -> str:
        return self.text


_held: ContextVar[list[Notice] | None] = ContextVar("held", default=None)


def notify(notice: Notice) -> None:
    """Warn now, unless a caller is collecting."""
    if (held := _held.get()) is None:
        log.warning("%s", notice)
    else:
        held.append(notice)


@contextmanager
def collecting() -> Iterator[list[Notice]]:
    """Hold back this thread's notices, in the list that is yielded."""
    held: list[Notice] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


def summed(notices: Iterable[Notice]) -> list[Notice]:
    """One notice of each kind, in the order in which the kinds first came."""
    sums: dict[Hashable, Notice] = {}
    for notice in notices:
        sums[notice.kind] = sums[notice.kind] + notice if notice.kind in sums else notice
    return list(sums.values())
