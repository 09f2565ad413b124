"""The columns of a log that say whether, and how much, an item was liked."""

import polars as pl

from recsys.base.errors import InputError
from recsys.io.tables.roles.assignment import Roles
from recsys.io.tables.roles.sample import Sample, ends, is_rating_scale, is_whole
from recsys.io.tables.roles.time import find_time
from recsys.io.tables.vocabulary import (
    CONTEXT_WORDS,
    DISLIKE,
    GRADE_NAMES,
    ID_WORDS,
    INTEREST,
    NO,
    SUMMARY_WORDS,
    TIME_WORDS,
    TYPE_WORDS,
    UNDOING,
    event_weight,
    header_key,
    words,
    words_in,
)

_VAGUE = words(
    "value points mark note preference pref interest engagement strength confidence satisfaction "
    "sentiment thumb thumbs bewertung nota voto оценка"
)
_LABEL = GRADE_NAMES | words(
    "label target y relevant reward outcome response positive truth ground gt true actual gain"
)
_YES_OR_NO = (INTEREST - CONTEXT_WORDS - words("order search comment")) | UNDOING | DISLIKE
_YES_OR_NO |= _LABEL | words(
    "not hit success accepted chosen taken interacted recommend recommended voted booking ctr long"
)
_RATING = words("rating ratings rate rated stars star score vote")
_OWN = words("is was has did flag user my customer review given explicit value to item binary bool")
_TALLY = words("count times num n")
_COUNTED = words("play played listen listened watch watched click clicked view viewed bought")
_FEW_COLUMNS = 2
_COUNT = words("quantity qty units plays playcount listens")


def of_events(roles: Roles) -> None:
    sample, doubted = roles.sample, {}
    for role in ("rating", "weight", "relevance", "timestamp", "event"):
        if (at := roles.guessed(role)) is not None and not _fits(roles, role, at):
            roles.drop(role)
            doubted[role] = at
    if roles.is_open("event"):
        spare = roles.spare()
        types = [at for at, named in spare.items() if _holds_types(sample, at, named)]
        roles.give_one("event", [at for at in types if spare[at] & TYPE_WORDS] or types)
    find_time(roles)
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
    _refuse_lone_feedback(roles)


def _fits(roles: Roles, role: str, at: int) -> bool:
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
        top = ends(numbers)[1]
        return top <= 10 or (90 <= top <= 100 and not roles.is_attribute(at, ["item"]))
    return True


def _holds_types(sample: Sample, at: int, named: frozenset[str]) -> bool:
    if not (weights := sample.event_weights(at)):
        return False
    told = [weight for weight in weights if weight is not None]
    if named & TYPE_WORDS and named <= TYPE_WORDS | {"type", "name", "kind", "user", "code"}:
        # Alone, "event" may name concerts, and "activity" sports.
        return bool(told) or bool(named & {"type", "kind", "action", "behavior", "behaviour"})
    if (
        named & _LABEL
        and sample.flags(at) is None
        and sample.text(at).str.to_lowercase().is_in(NO).any()
    ):
        return True  # Such as "relevant", "partial" and "irrelevant".
    if (
        named <= words("type kind status state order transaction label")
        and told
        and sample.flags(at) is None
    ):
        return 2 * len(told) >= len(weights) or min(told) <= 0
    mixed = len(told) == len(weights) and min(told) <= 0 < max(told)
    return mixed and sample.flags(at) is None


def _find_rating(roles: Roles) -> None:
    if not roles.is_open("rating"):
        return
    spare, places = roles.spare(), []
    for at, named in spare.items():
        if not named & _RATING or named & (
            SUMMARY_WORDS | TIME_WORDS | ID_WORDS | _TALLY | {"total"}
        ):
            continue
        numbers = roles.sample.numbers(at)
        if numbers is None:
            continue
        (low, high), plain = ends(numbers), named <= _RATING | _OWN
        if named == {"score"}:
            # Lists that were written out have ranks, and their weights as scores.
            if roles.at("relevance") is not None or (low > 0 and {"rank"} in spare.values()):
                continue
            user = roles.at("user")
            searched = user is None or words_in(roles.sample.headers[user]) & {"query", "qid"}
            if is_whole(numbers) and (searched or high == 1 or (low <= 0 and high <= 3)):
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


def _answers(roles: Roles) -> list[int]:
    """The spare columns that are named and filled like a yes or no, or a grade."""
    places = []
    for at, named in roles.spare().items():
        telling = named - _OWN - {"score"}
        flags = roles.sample.flags(at) if telling and telling <= _YES_OR_NO else None
        if flags is not None and (telling <= _LABEL or flags.is_in([-1.0, 0.0, 1.0]).all()):
            places.append(at)
    return places


def _has_answers(roles: Roles) -> bool:
    return roles.at("event") is not None or bool(_answers(roles))


def _find_relevance(roles: Roles) -> None:
    if not roles.is_open("relevance"):
        return
    sample, places = roles.sample, _answers(roles)
    labels = [at for at in places if words_in(sample.headers[at]) - _OWN <= _LABEL | {"score"}]
    has_rival = roles.at("rating") is not None or roles.at("event") is not None
    for at in labels or list(places):
        flags, header = sample.flags(at), sample.headers[at]
        assert flags is not None
        low, high = ends(flags)
        graded = header_key(header) in GRADE_NAMES or (
            is_whole(flags) and (low <= 0 or high == 1 or bool(words_in(header) & GRADE_NAMES))
        )
        if not graded or high > 10:
            if roles.at("rating") is None and not roles.is_attribute(at):
                raise _ask_feedback(roles, at, "relevance")
            places.remove(at)
        elif not labels and (event_weight(header) or 0) > 0 and has_rival:
            raise roles.ask(at, "may say which rows are likes", relevance="that")
    roles.give_one("relevance", [at for at in labels or places if at in places])


def _find_weight(roles: Roles) -> None:
    if not roles.is_open("weight"):
        return
    places = []
    for at, named in roles.spare().items():
        counted = named & _COUNT or (named & _COUNTED and named & _TALLY)
        if counted and not named & (SUMMARY_WORDS | ID_WORDS | UNDOING | {"price", "per"}):
            numbers = roles.sample.numbers(at)
            if numbers is not None and is_whole(numbers) and not roles.is_attribute(at):
                places.append(at)
    if len(places) == 1 or not _has_feedback(roles):
        roles.give_one("weight", places)


def _has_feedback(roles: Roles) -> bool:
    return not all(map(roles.is_open, ("rating", "weight", "relevance", "event")))


def _refuse_vague_feedback(roles: Roles) -> None:
    for at, named in roles.spare().items():
        if _has_feedback(roles) or not named & _VAGUE or not named <= _VAGUE | _OWN | _RATING:
            continue
        numbers = roles.sample.flags(at)
        if numbers is None or numbers.n_unique() == 1 or roles.is_attribute(at):
            continue
        # In a wide table, "value" is more often a sum of money.
        if len(roles.spare()) == 1 or (is_whole(numbers * 2) and ends(numbers)[1] <= 10):
            raise _ask_feedback(roles, at)


def _refuse_lone_feedback(roles: Roles) -> None:
    """With little else in the table, the values tell, whatever language the header is in."""
    known = CONTEXT_WORDS | ID_WORDS | SUMMARY_WORDS | TIME_WORDS
    asked = {places[0] for places in roles.found.values()}  # Such as the column of --by.
    spare = {at: of for at, of in roles.spare().items() if at not in asked and not of & ID_WORDS}
    if roles.headerless or _has_feedback(roles) or len(spare) > _FEW_COLUMNS:
        return
    for at, named in spare.items():
        if named <= {"score"} or named & known or roles.sample.text(at).n_unique() == 1:
            continue
        numbers = roles.sample.flags(at)
        if numbers is None:
            # Two words that we do not know, under a header such as "clicked".
            fits = named - _OWN <= _YES_OR_NO - {"label"} and roles.sample.text(at).n_unique() == 2
            if fits and named - _OWN and not roles.is_attribute(at):
                raise roles.ask(at, "may say which rows are likes", event="types to weigh")
        elif _is_feedback(numbers) and not roles.is_attribute(at):
            raise _ask_feedback(roles, at, "relevance" if ends(numbers)[1] <= 1 else "rating")


def _is_feedback(numbers: pl.Series) -> bool:
    return numbers.is_in([-1.0, 0.0, 1.0]).all() or is_rating_scale(numbers)


def _ask_feedback(roles: Roles, at: int, first: str = "rating") -> InputError:
    meanings = {"rating": "ratings", "relevance": "grades or yes and no", "weight": "counts"}
    meanings = {first: meanings[first]} | meanings
    return roles.ask(at, "may say how much each item was liked", **meanings)
