"""The roles given so far, and the questions about columns that may have one."""

import shlex
from collections.abc import Iterable, Sequence

from recsys.base.errors import InputError
from recsys.io.tables import columns as known
from recsys.io.tables.cells import Cells
from recsys.io.tables.columns import Column
from recsys.io.tables.matching import named_by_user
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.roles.sample import Sample
from recsys.io.tables.vocabulary import (
    words_in,
)

Found = dict[Column, list[int]]

_KNOWN = {column for column in vars(known).values() if isinstance(column, Column)}
_ROLE_KINDS = {(column.name, column.kind) for column in _KNOWN}


class Roles:
    """The roles given so far, which are kept in `found`."""

    def __init__(
        self, cells: Cells, columns: Sequence[Column], options: ReadOptions, found: Found
    ) -> None:
        self.sample, self.headerless = Sample(cells), cells.headerless
        self.options, self.found = options, found
        # A column that is read only to group by stays free for a role.
        self.wanted = {c.name: c for c in columns if (c.name, c.kind) in _ROLE_KINDS}

    def at(self, role: str) -> int | None:
        places = self.found.get(self.wanted[role]) if role in self.wanted else None
        return places[0] if places else None

    def flagged(self, role: str) -> bool:
        return role in self.wanted and named_by_user(self.wanted[role], self.options) is not None

    def guessed(self, role: str) -> int | None:
        """Where the role is, unless a flag put it there."""
        return None if self.flagged(role) else self.at(role)

    def is_open(self, role: str) -> bool:
        return self.at(role) is None and not self.flagged(role)

    def give(self, role: str, at: int) -> None:
        self.found[self.wanted[role]] = [at]

    def drop(self, role: str) -> None:
        self.found.pop(self.wanted[role], None)

    def spare(self) -> dict[int, frozenset[str]]:
        """The columns with no role, and the words of their headers."""
        taken = {self.at(role) for role in self.wanted}
        return {
            at: frozenset() if self.headerless else words_in(header)
            for at, header in enumerate(self.sample.headers)
            if at not in taken
        }

    def is_attribute(self, at: int, of: Iterable[str] = ("user", "item")) -> bool:
        keys = (self.at(role) for role in of)
        return any(self.sample.describes(at, key) for key in keys if key is not None)

    def give_one(self, role: str, places: Sequence[int]) -> None:
        if len(places) > 1:
            first, second = map(self.described, places[:2])
            raise InputError(
                f"both {first} and {second} could be the {role} column; choose one, as in "
                f"{self.flag(role, places[0])}, or give --{role}-column none"
            )
        if places:
            self.give(role, places[0])

    def ask(self, at: int, problem: str, **meanings: str) -> InputError:
        """The first of the `meanings` is the role whose 'none' leaves the column unused."""
        flags = ", ".join(f"{self.flag(role, at)} for {what}" for role, what in meanings.items())
        none = f"--{next(iter(meanings))}-column none"
        return InputError(f"{self.described(at)} {problem}. Give {flags}, or {none} to ignore it")

    def flag(self, role: str, at: int) -> str:
        name = str(at + 1) if self.headerless else shlex.quote(self.sample.headers[at])
        return f"--{role}-column {name}"

    def described(self, at: int) -> str:
        name = at + 1 if self.headerless else repr(self.sample.headers[at])
        return f"column {name} (such as {self.sample.example(at)!r})"
