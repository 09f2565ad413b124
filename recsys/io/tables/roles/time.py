"""Finding when things happened, under any header."""

import re

from recsys.io.tables.roles.assignment import Roles
from recsys.io.tables.vocabulary import (
    ID_WORDS,
    IMPRESSION,
    INTEREST,
    TIME_WORDS,
    TYPE_WORDS,
    UNDOING,
    bare_header,
    words,
)

_STAMP = re.compile(r"([ _-][aA][tT]|[a-z]At|[dD]ate|[tT]imestamp)$")
_HAPPENINGS = INTEREST | IMPRESSION | TYPE_WORDS
_OTHER_TIMES = words(
    "birth born dob birthday birthdate signup sign registered registration joined join since first "
    "last release released publish published publication launch expiry expires expiration due "
    "updated modified ingested ingestion loaded load etl export exported processed synced snapshot "
    "shipped ship shipping delivered delivery account"
)


def find_time(roles: Roles) -> None:
    if not roles.is_open("timestamp"):
        return
    sample, likely, possible = roles.sample, [], []
    for at, named in roles.spare().items():
        if named & (_OTHER_TIMES | ID_WORDS | UNDOING) and not named >= {"last", "played"}:
            continue
        fits = sample.holds_times if named & TIME_WORDS or roles.headerless else sample.holds_dates
        # A header such as "watched_at" is proof enough, also for spreadsheet days or an order.
        stamped = named & _HAPPENINGS and _STAMP.search(bare_header(sample.headers[at]))
        if (stamped or fits(at)) and _mostly_filled(roles, at):
            if named & _HAPPENINGS:
                likely.append(at)
            elif not roles.is_attribute(at):
                possible.append(at)
    roles.give_one("timestamp", likely or possible)


def _mostly_filled(roles: Roles, at: int) -> bool:
    """Among the rows that are not blank."""
    return 2 * roles.sample.text(at).count() > roles.sample.text(roles.at("item") or 0).count()
