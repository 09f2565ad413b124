"""Giving columns their roles: by header first, then by what the other columns hold.

Two rules decide. A guess must fit the column's values. A column that could change the result is
used or asked about.
"""

import re
import shlex
from collections.abc import Iterable, Sequence

import polars as pl

from recsys.base.errors import InputError
from recsys.io.tables import columns as known
from recsys.io.tables.cells import Cells
from recsys.io.tables.columns import Column
from recsys.io.tables.matching import match_columns, named_by_user
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.sample import Sample, ends, is_rating_scale, is_whole
from recsys.io.tables.vocabulary import (
    DISLIKE,
    GRADE_NAMES,
    INTEREST,
    UNDOING,
    bare_header,
    event_weight,
    header_key,
    words,
    words_in,
)

Found = dict[Column, list[int]]

_ROLES = {column for column in vars(known).values() if isinstance(column, Column)}
_ROLE_KINDS = {(column.name, column.kind) for column in _ROLES}
_ID = words("id ids no code key uuid index idx unnamed row version")
# What describes a user, an item or the export, and not what the user did.
_SUMMARY = words(
    "avg average mean median max min global stock inventory available content age credit risk "
    "fraud seller imdb critic"
)
_OTHER_TIMES = words(
    "birth born dob birthday birthdate signup sign registered registration joined join since first "
    "last release released publish published publication launch expiry expires expiration due "
    "updated modified ingested ingestion loaded load etl export exported processed synced snapshot "
    "shipped ship shipping delivered delivery account"
)
_MONEY = words("price cost amount revenue discount total tax margin spend")
_VAGUE = words(
    "value points mark note preference pref interest engagement strength confidence satisfaction "
    "sentiment thumb thumbs bewertung nota voto оценка"
)
_TIME = words("time timestamp ts at on date datetime dt when epoch unix utc")
_TYPE = words("event action behavior behaviour interaction activity feedback reaction")
_LABEL = words("label target y relevant reward outcome response positive") | GRADE_NAMES
_RATING = words("rating ratings rate rated stars star score vote")
_OWN = words("is was has did flag user my customer review given explicit value to item binary")
_TALLY = words("count times num n")
_COUNT = words("quantity qty units plays playcount listens")
_SCORE = words("score similarity sim probability prob proba logit prediction predicted pred")
_DISTANCE = words("distance distances dist l2 euclidean loss cost error")


def find_roles(cells: Cells, columns: Sequence[Column], options: ReadOptions) -> Found:
    """The position of each column found; several for a vector with a column per dimension."""
    found = match_columns(cells.headers, columns, options, cells.headerless)
    roles = _Roles(cells, columns, options, found)
    if cells.headerless and "user" in roles.wanted and not is_trec(cells):
        roles.check_ids()
    if "event" in roles.wanted:
        _of_events(roles)
    elif "distance" in roles.wanted:
        _of_ranked(roles, is_trec(cells))
    elif "user" in roles.wanted and "timestamp" in roles.wanted:
        _find_time(roles)
    order = {column: at for at, column in enumerate(columns)}
    return dict(sorted(found.items(), key=lambda pair: order.get(pair[0], len(order))))


def may_hold_scores(cells: Cells, found: Found) -> bool:
    """Whether a column without a role is named like a model's output, or has its fine steps."""
    sample, taken = Sample(cells), {places[0] for places in found.values()}
    for at, named in enumerate(map(words_in, cells.headers)):
        if at not in taken and not named & _MONEY and (numbers := sample.numbers(at)) is not None:
            telling = named & (_SCORE | _DISTANCE | {"rank"})
            if telling or not is_whole(numbers * 2):
                return True
    return False


def is_trec(cells: Cells) -> bool:
    return cells.headerless and cells.headers[1:2] in (["Q0"], ["subtopic"])


class _Roles:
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

    def check_ids(self) -> None:
        """Without a header, users and items are only taken to come first."""
        for role in ("user", "item"):
            if (at := self.guessed(role)) is None:
                continue
            numbers = self.sample.numbers(at)
            rated = numbers is not None and is_rating_scale(numbers) and not is_whole(numbers)
            padded = self.sample.example(at).startswith("0")
            if rated or (self.sample.holds_times(at) and not padded):
                raise InputError(
                    f"there is no header line, and {self.described(at)} looks like "
                    f"{'ratings' if rated else 'times'}, not {role}s; add a header, or give the "
                    "positions of the ids with --user-column and --item-column"
                )


def _of_events(roles: _Roles) -> None:
    sample, doubted = roles.sample, {}
    for role in ("rating", "weight", "relevance", "timestamp", "event"):
        if (at := roles.guessed(role)) is not None and not _fits(roles, role, at):
            roles.drop(role)
            doubted[role] = at
    if roles.is_open("event"):
        spare = roles.spare()
        types = [at for at, named in spare.items() if _holds_types(sample, at, named)]
        roles.give_one("event", [at for at in types if spare[at] & _TYPE] or types)
    _find_time(roles)
    _find_rating(roles)
    _find_relevance(roles)
    _find_weight(roles)
    for role, at in doubted.items():
        if at not in roles.spare() or roles.at(role) is not None or role == "event":
            continue
        if not roles.headerless:
            roles.give(role, at)  # Converting it names the cell that does not fit.
        elif sample.numbers(at) is not None:
            problem = f"has no header, and does not look like {role}s"
            meanings = {role: f"{role}s all the same", "weight": "counts"}
            raise roles.ask(at, problem, **meanings, relevance="yes and no")
    _refuse_vague_feedback(roles)


def _fits(roles: _Roles, role: str, at: int) -> bool:
    sample = roles.sample
    if role == "event":
        return _holds_types(sample, at, words_in(sample.headers[at]))
    if role == "timestamp" and not roles.headerless:
        if header_key(sample.headers[at]) == "timestamp" or not roles.spare():
            return True
        return sample.holds_times(at) and not roles.is_attribute(at)
    if role == "timestamp" and sample.holds_times(at):
        return True
    if (numbers := sample.numbers(at)) is None:
        return not sample.text(at).count()
    if role == "timestamp":  # Plain numbers can give an order, if they do rise.
        return numbers.n_unique() == len(numbers) or (numbers.is_sorted() and ends(numbers)[1] > 1)
    if role == "rating" and roles.headerless and vars(roles.options).get("min_rating") is None:
        return ends(numbers)[1] <= 10 or 90 <= ends(numbers)[1] <= 100
    return True


def _holds_types(sample: Sample, at: int, named: frozenset[str]) -> bool:
    if not (weights := sample.event_weights(at)):
        return False
    told = [weight for weight in weights if weight is not None]
    if named & _TYPE and named <= _TYPE | {"type", "name", "kind", "user", "code"}:
        # Alone, "event" may name concerts, and "activity" sports.
        return bool(told) or bool(named & {"type", "kind", "action", "behavior", "behaviour"})
    if named <= words("type kind status state order transaction label") and told:
        return 2 * len(told) >= len(weights) or min(told) <= 0
    return len(told) == len(weights) > 1 and min(told) <= 0 < max(told)


def _find_time(roles: _Roles) -> None:
    if not roles.is_open("timestamp"):
        return
    sample, likely, possible = roles.sample, [], []
    for at, named in roles.spare().items():
        if named & (_OTHER_TIMES | _ID | UNDOING) and not named >= {"last", "played"}:
            continue
        fits = sample.holds_times if named & _TIME or roles.headerless else sample.holds_dates
        if fits(at) and 2 * sample.text(at).count() > len(sample.text(at)):
            if named & (INTEREST | _TYPE):
                likely.append(at)
            elif not roles.is_attribute(at):
                possible.append(at)
    roles.give_one("timestamp", likely or possible)


def _find_rating(roles: _Roles) -> None:
    if not roles.is_open("rating"):
        return
    spare, places = roles.spare(), []
    for at, named in spare.items():
        if not named & _RATING or named & (_SUMMARY | _TIME | _ID | _TALLY | {"total"}):
            continue
        numbers = roles.sample.numbers(at)
        if numbers is None or (numbers.n_unique() == 1 and ends(numbers)[0] > 0):
            continue
        (low, high), plain = ends(numbers), named <= _RATING | _OWN
        if named == {"score"}:
            # Lists that were written out have ranks, and their weights as scores.
            if roles.at("relevance") is not None or (low > 0 and {"rank"} in spare.values()):
                continue
            user = roles.at("user")
            searched = user is None or words_in(roles.sample.headers[user]) & {"query", "qid"}
            if is_whole(numbers) and (searched or (low <= 0 and high <= 3)):
                if roles.is_open("relevance"):
                    roles.give("relevance", at)
                continue
        elif (not plain and (named & {"score", "rate"} or roles.is_attribute(at))) or (
            "score" in named and roles.is_attribute(at, ["user"])
        ):
            continue
        if not plain or ("score" in named and not is_rating_scale(numbers)):
            if named == {"score"} and _has_answers(roles):
                continue
            raise _ask_feedback(roles, at)
        places.append(at)
    roles.give_one("rating", places)


def _answers(roles: _Roles) -> list[int]:
    """The spare columns that are named and filled like a yes or no, or a grade."""
    answers = (INTEREST - {"order", "subscribed", "paid"}) | UNDOING | DISLIKE | _LABEL | {"not"}
    places = []
    for at, named in roles.spare().items():
        telling = named - _OWN
        flags = roles.sample.flags(at) if telling and telling <= answers else None
        if flags is not None and (telling <= _LABEL or flags.is_in([-1.0, 0.0, 1.0]).all()):
            places.append(at)
    return places


def _has_answers(roles: _Roles) -> bool:
    return roles.at("event") is not None or bool(_answers(roles))


def _find_relevance(roles: _Roles) -> None:
    if not roles.is_open("relevance"):
        return
    sample, places = roles.sample, _answers(roles)
    labels = [at for at in places if words_in(sample.headers[at]) - _OWN <= _LABEL]
    has_rival = roles.at("rating") is not None or roles.at("event") is not None
    for at in labels or list(places):
        flags, header = sample.flags(at), sample.headers[at]
        assert flags is not None
        low, high = ends(flags)
        graded = header_key(header) in GRADE_NAMES or (is_whole(flags) and (low <= 0 or high == 1))
        if not graded or high > 10:
            if roles.at("rating") is None and not roles.is_attribute(at):
                raise _ask_feedback(roles, at, "relevance")
            places.remove(at)
        elif not labels and (event_weight(header) or 0) > 0 and has_rival:
            raise roles.ask(at, "may say which rows are likes", relevance="that")
    roles.give_one("relevance", [at for at in labels or places if at in places])


def _find_weight(roles: _Roles) -> None:
    if not roles.is_open("weight"):
        return
    places = []
    for at, named in roles.spare().items():
        counted = named & _COUNT or (named & INTEREST and named & _TALLY)
        if counted and not named & (_SUMMARY | _ID | UNDOING | {"price", "per", "review"}):
            numbers = roles.sample.numbers(at)
            if numbers is not None and is_whole(numbers) and not roles.is_attribute(at):
                places.append(at)
    if len(places) == 1 or not _has_feedback(roles):
        roles.give_one("weight", places)


def _has_feedback(roles: _Roles) -> bool:
    return not all(map(roles.is_open, ("rating", "weight", "relevance", "event")))


def _refuse_vague_feedback(roles: _Roles) -> None:
    for at, named in roles.spare().items():
        if _has_feedback(roles) or not named & _VAGUE or not named <= _VAGUE | _OWN | _RATING:
            continue
        numbers = roles.sample.flags(at)
        if numbers is not None and numbers.n_unique() > 1 and not roles.is_attribute(at):
            raise _ask_feedback(roles, at)


def _ask_feedback(roles: _Roles, at: int, first: str = "rating") -> InputError:
    meanings = {"rating": "ratings", "relevance": "grades or yes and no", "weight": "counts"}
    meanings = {first: meanings[first]} | meanings
    return roles.ask(at, "may say how much each item was liked", **meanings)


def _of_ranked(roles: _Roles, trec: bool) -> None:
    sample = roles.sample
    if trec and not roles.flagged("rank") and roles.at("score") is not None:
        roles.drop("rank")  # As trec_eval does.
    if roles.flagged("distance") and roles.at("distance") is not None:
        if roles.flagged("score") and roles.at("score") is not None:
            raise InputError("give --score-column or --distance-column, not both")
        roles.drop("score")
    elif roles.at("distance") is not None:
        roles.drop("distance")
    _check_requests(roles)
    if roles.headerless and not trec and (at := roles.guessed("score")) is not None:
        _settle_third_column(roles, at)
    others = {
        at: f"score_{name[1]}"
        for at in roles.spare()
        if (name := re.fullmatch(r"(?i)score[_ -](.+)", bare_header(sample.headers[at])))
        and (sample.numbers(at) is not None or not sample.text(at).count())
    }
    if roles.is_open("score") and roles.at("distance") is None and not roles.flagged("distance"):
        _find_score(roles, others)
    for at, source in others.items():
        if at != roles.at("score"):
            roles.found[Column(source, "number")] = [at]


def _check_requests(roles: _Roles) -> None:
    sample, request, user = roles.sample, roles.at("request"), roles.at("user")
    if request is None:
        roles.drop("timestamp")
        return
    if not roles.flagged("request") and user is not None:
        requests, users = sample.text(request), sample.text(user)
        if not requests.count():
            roles.drop("request")
            roles.drop("timestamp")
            return
        if requests.n_unique() == len(requests) >= 3 * users.n_unique() and users.count():
            problem = "differs in every row, which would make lists of one item"
            raise roles.ask(request, problem, request="such lists")
    _find_time(roles)
    # A time that goes with the item, such as when it was made, is not the request's.
    if (at := roles.guessed("timestamp")) is not None:
        item = roles.at("item")
        assert item is not None
        pairs = pl.DataFrame({"request": sample.text(request), "time": sample.text(at)})
        varies = pairs.n_unique() > pairs["request"].n_unique()
        if varies and (header_key(sample.headers[at]) != "timestamp" or sample.describes(at, item)):
            roles.drop("timestamp")


def _settle_third_column(roles: _Roles, at: int) -> None:
    """Without a header it is the score, unless it grows down each list or counts places."""
    key, numbers = roles.at("user"), roles.sample.numbers(at)
    if key is None or numbers is None or not len(steps := roles.sample.steps(at, key)):
        return
    places = is_whole(numbers) and ends(numbers)[0] in (0, 1)
    if places and (steps == 1).all() and not roles.flagged("rank"):
        roles.drop("score")
        roles.give("rank", at)
    elif (steps > 0).any() and ((steps >= 0).all() or (places and (steps != 0).all())):
        raise _ask_order(roles, at)


def _find_score(roles: _Roles, others: dict[int, str]) -> None:
    sample = roles.sample
    numeric = {
        at: named
        for at, named in roles.spare().items()
        if (named or roles.headerless) and not named & (_ID | _TIME)
        if (numbers := sample.numbers(at)) is not None and numbers.n_unique() > 1
    }
    scores = [at for at, named in numeric.items() if named & _SCORE and not named & _DISTANCE]
    scores = [at for at in scores if not numeric[at] & (_SUMMARY | {"review", "rank"})]
    ranks = [at for at, named in numeric.items() if named & {"rank", "position", "pos"}]
    if roles.at("rank") is not None:
        if len(scores) == 1 and scores[0] not in others:
            roles.give("score", scores[0])
        elif roles.headerless and numeric and not roles.flagged("rank"):
            raise _ask_order(roles, next(iter(numeric)))
    elif scores:
        roles.give_one("score", scores)
    elif len(ranks) == len(numeric) == 1 and numeric[ranks[0]] <= words(
        "rank position pos rec model"
    ):
        if roles.is_open("rank"):
            roles.give("rank", ranks[0])
    elif numeric:
        raise _ask_order(roles, max(numeric, key=lambda at: bool(numeric[at] & _DISTANCE)))


def _ask_order(roles: _Roles, at: int) -> InputError:
    return roles.ask(
        at,
        "may be what orders the items",
        score="numbers that are best when high",
        distance="those best when low",
        rank="places in the list",
    )
