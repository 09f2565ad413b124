"""The columns that key and order candidates and slates."""

import re

import polars as pl

from recsys.base.errors import InputError
from recsys.io.tables.cells import Cells
from recsys.io.tables.columns import Column
from recsys.io.tables.roles.assignment import Found, Roles
from recsys.io.tables.roles.sample import Sample, ends, is_whole
from recsys.io.tables.roles.time import find_time
from recsys.io.tables.vocabulary import (
    ID_WORDS,
    SUMMARY_WORDS,
    TIME_WORDS,
    bare_header,
    header_key,
    words,
    words_in,
)

_MONEY = words("price cost amount revenue discount total tax margin spend")
_SCORE = words("score similarity sim probability prob proba logit prediction predicted pred")
_DISTANCE = words("distance distances dist l2 euclidean loss cost error neg")


def of_ranked(roles: Roles, trec: bool) -> None:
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
    if roles.is_open("score") and roles.at("distance") is None:
        _find_score(roles, others)
    for at, source in others.items():
        if at != roles.at("score"):
            roles.found[Column(source, "number")] = [at]


def _check_requests(roles: Roles) -> None:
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
    find_time(roles)
    # A time that goes with the item, such as when it was made, is not the request's.
    if (at := roles.guessed("timestamp")) is not None:
        item = roles.at("item")
        assert item is not None
        pairs = pl.DataFrame({"request": sample.text(request), "time": sample.text(at)})
        varies = pairs.n_unique() > pairs["request"].n_unique()
        if varies and (header_key(sample.headers[at]) != "timestamp" or sample.describes(at, item)):
            roles.drop("timestamp")


def _settle_third_column(roles: Roles, at: int) -> None:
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


def _find_score(roles: Roles, others: dict[int, str]) -> None:
    sample = roles.sample
    numeric = {
        at: named
        for at, named in roles.spare().items()
        if (numbers := sample.numbers(at)) is not None and numbers.n_unique() > 1
        if (named or roles.headerless) and _may_order(roles, at, named, numbers)
    }
    scores = [at for at, named in numeric.items() if named & _SCORE and not named & _DISTANCE]
    scores = [at for at in scores if not numeric[at] & (SUMMARY_WORDS | {"review", "rank"})]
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


def _may_order(roles: Roles, at: int, named: frozenset[str], numbers: pl.Series) -> bool:
    """Ids and times do not, unless their values belie the header."""
    if not named & (ID_WORDS | TIME_WORDS):
        return True
    if not is_whole(numbers):
        return not roles.sample.holds_times(at)
    key = roles.at("user") if roles.at("request") is None else roles.at("request")
    if key is None or named & {"id", "ids", "unnamed", "version"} or ends(numbers)[0] not in (0, 1):
        return False
    # Places in each list, in another order than the rows have.
    steps, longest = roles.sample.steps(at, key), ends(roles.sample.text(key).unique_counts())[1]
    return ends(numbers)[1] <= longest and (steps != 0).all() and (steps < 0).any()


def _ask_order(roles: Roles, at: int) -> InputError:
    return roles.ask(
        at,
        "may be what orders the items",
        score="numbers that are best when high",
        distance="those best when low",
        rank="places in the list",
    )


def may_hold_scores(cells: Cells, found: Found) -> bool:
    """Whether a column without a role is named like a model's output, or has its fine steps."""
    sample, taken = Sample(cells), {places[0] for places in found.values()}
    for at, named in enumerate(map(words_in, cells.headers)):
        if at not in taken and not named & _MONEY and (numbers := sample.numbers(at)) is not None:
            telling = named & (_SCORE | _DISTANCE | {"rank"})
            if telling or not is_whole(numbers * 2):
                return True
    return False
