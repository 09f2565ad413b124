"""Deciding which header stands for each column that was asked for."""

import difflib
import re
from collections import defaultdict
from collections.abc import Sequence

from recsys.base.errors import InputError
from recsys.io.tables.columns import LIST_KEYS, STAND_INS, Column
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.vocabulary import header_key


def named_by_user(column: Column, options: ReadOptions) -> str | None:
    """The header, position or 'none' that the options give for a column."""
    named: str | None = vars(options).get(f"{column.name}_column")
    # Messages call a column with no header "column 3".
    return named and re.sub(r"^column (?=\d+$)", "", named)


def known_keys(column: Column, options: ReadOptions) -> set[str]:
    """Every header that shows a line to be a header line."""
    names = (column.name, *column.spellings, named_by_user(column, options) or "none")
    return {header_key(name) for name in names if not name.isdecimal()} - {"none"}


def match_columns(
    headers: Sequence[str], columns: Sequence[Column], options: ReadOptions, headerless: bool
) -> dict[Column, list[int]]:
    """The position of each column found; several for a vector with a column per dimension."""
    has_users = any(column.name == "user" for column in columns)
    wanted = [column for column in columns if not _switched_off(column, options)]
    found: dict[Column, list[int]] = {}

    # Flags choose first, then exact names, so that a looser spelling cannot take their header.
    for column in wanted:
        name = named_by_user(column, options) or (column.name if column.name.isdecimal() else "")
        if headerless and name.isdecimal():
            if not _is_for_events(column, int(name), columns, options, len(headers)):
                found[column] = [_position(name, column, len(headers))]
        elif name and (places := _find(name, headers) or _find(f"column {name}", headers)):
            found[column] = places
    by_flag = set(found)
    for exact in (True, False):
        for column in wanted:
            if column not in found:
                free = headers if column.kind == "text" else _unclaimed(headers, found)
                places = (
                    _find(column.name, free) if exact else _by_spelling(column, free, has_users)
                )
                if places:
                    found[column] = places

    roles = {column.name: column for column in found}
    for column in wanted:
        if column.name == "request" and column not in found and "user" in roles:
            user = header_key(headers[found[roles["user"]][0]])
            keys = (_find(name, _unclaimed(headers, found)) for name in LIST_KEYS)
            if user not in map(header_key, STAND_INS) and (places := next(filter(None, keys), [])):
                found[column] = places
    has_requests = any(column.name == "request" for column in found)

    for column in wanted:
        if column not in by_flag:
            _refuse_typo(column, found.get(column), headers, options, has_users)
        if column.required and column not in found and not (column.name == "user" and has_requests):
            raise _missing(column, headers, options, headerless)
    if not found:
        raise _missing(columns[0], headers, options, headerless)
    return {column: found[column] for column in wanted if column in found}


def clock_beside(date: int, headers: Sequence[str]) -> list[int]:
    """The column that may hold the time of day for a column of dates, if there is one."""
    keys = [header_key(header) for header in headers]
    names = (keys[date].replace("date", "time"), "time", "clock", "timeofday")
    return [keys.index(name) for name in names if name in keys and name != keys[date]][:1]


def _switched_off(column: Column, options: ReadOptions) -> bool:
    if (named_by_user(column, options) or "").lower() != "none":
        return False
    if column.required and not (column.name == "user" and options.request_column):
        raise InputError(f"its {column.name} column is needed, so {_flag(column)} cannot be 'none'")
    return True


def _is_for_events(
    column: Column, position: int, columns: Sequence[Column], options: ReadOptions, width: int
) -> bool:
    """Whether a position describes the events, and not this other table of the same command."""
    asked = {other.name for other in columns}
    if column.name == "item":
        return "user" not in asked and bool(options.user_column)
    if column.name == "timestamp" and "score" in asked and "rating" not in asked:
        return not options.request_column
    return not column.flag_binds and position > width


def _position(name: str, column: Column, width: int) -> int:
    if not 1 <= int(name) <= width:
        raise InputError(f"{column.name} cannot be column {name}: the columns are 1 to {width}")
    return int(name) - 1


def _unclaimed(headers: Sequence[str], found: dict[Column, list[int]]) -> list[str]:
    claimed = {at for column, places in found.items() if column.kind != "text" for at in places}
    return ["" if at in claimed else header for at, header in enumerate(headers)]


def _find(name: str, headers: Sequence[str]) -> list[int]:
    key = header_key(name)
    places = [at for at, header in enumerate(headers) if header and header_key(header) == key]
    if len(places) > 1:
        exact = [at for at in places if headers[at] == name]
        if len(exact) != 1:
            first, second = places[0] + 1, places[1] + 1
            raise InputError(f"columns {first} and {second} are both named {name!r}; rename one")
        return exact
    return places


def _by_spelling(column: Column, headers: Sequence[str], has_users: bool) -> list[int]:
    keys = {header_key(header) for header in headers}
    # Beside a user column, a bare "id" numbers the events.
    present = [
        spelling
        for spelling in column.spellings
        if header_key(spelling) in keys and not (spelling == "id" and has_users)
    ]
    if not present:
        return _dimensions(headers) if column.kind == "vector" else []
    rivals = [name for name in present if name.split("_")[-1] == "id" and name not in STAND_INS]
    if (
        column.name in ("user", "item")
        and len(rivals) > 1
        and not present[0].startswith(column.name)
    ):
        first, second = (headers[_find(name, headers)[0]] for name in rivals[:2])
        raise InputError(
            f"both {first!r} and {second!r} could be the {column.name} column; "
            f"choose one with {_flag(column)}"
        )
    return _find(present[0], headers)


def _dimensions(headers: Sequence[str]) -> list[int]:
    """The largest family of numbered headers, such as d0, d1, d2."""
    families: dict[str, list[int]] = defaultdict(list)
    for at, header in enumerate(headers):
        if numbered := re.fullmatch(r"(.*?)\d+", header_key(header)):
            families[numbered[1]].append(at)
    largest: list[int] = max(families.values(), key=len, default=[])
    return largest if len(largest) > 1 else []


def _refuse_typo(
    column: Column,
    fallback: list[int] | None,
    headers: Sequence[str],
    options: ReadOptions,
    has_users: bool,
) -> None:
    """A flag names a header that is not here: allow that only if it may be for another file."""
    name = named_by_user(column, options)
    if name is None:
        return
    used = headers[fallback[0]] if fallback else ""
    by_key = {header_key(header): header for header in headers}
    close = difflib.get_close_matches(header_key(name), by_key, n=1, cutoff=0.85)
    if close and by_key[close[0]] != used:
        raise InputError(
            f"{_flag(column)} is {name!r}, but there is no such column; "
            f"did you mean {by_key[close[0]]!r}?"
        )
    for_another_table = not column.flag_binds or (column.name == "title" and has_users)
    if not (column.required or for_another_table or header_key(used) == column.name):
        raise InputError(
            f"{_flag(column)} is {name!r}, but there is no such column among {_listed(headers)}"
        )


def _missing(
    column: Column, headers: Sequence[str], options: ReadOptions, headerless: bool
) -> InputError:
    name = named_by_user(column, options)
    what = f"{column.name!r} column" + (f" (nor {name!r})" if name else "")
    has_flag = f"{column.name}_column" in vars(options)
    if headerless:
        fix = f"give its position with {_flag(column)}" if has_flag else "use a position"
        return InputError(f"no header line names the {what}; add one, or {fix}")
    message = f"there is no {what} among {_listed(headers)}"
    if has_flag:
        message += f"; name it with {_flag(column)}, or pass --headerless if those are data"
    elif column.kind == "vector":
        message += "; expected a column of lists, or numbered columns such as d0, d1, d2"
    return InputError(message)


def _flag(column: Column) -> str:
    return f"--{column.name}-column"


def _listed(headers: Sequence[str]) -> str:
    shown = ", ".join(repr(header[:40]) for header in headers[:20])
    return shown + (", ..." if len(headers) > 20 else "") if headers else "no columns"
