"""The words that headers and types of event are made of, and what they say."""

import re
import unicodedata
from functools import lru_cache

_RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?\s*$")
_WORD = re.compile(r"[lL]2(?!\d)|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
# Enough to outweigh the views and clicks that came before it.
_DISLIKE_WEIGHT = -100.0


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _forms(text: str) -> frozenset[str]:
    """With plurals and past tenses."""
    ends = ("", "s", "es", "d", "ed")
    return frozenset(word + end for word in text.split() for end in (*ends, f"{word[-1]}ed"))


INTEREST = _forms(
    "view pageview pv click tap open visit read watch play stream listen scrobble look detail "
    "select search cart addtocart basket bag wishlist wish fav favorite favourite bookmark save "
    "like love heart upvote up share comment review rate rating follow subscribe download install "
    "checkout checkin purchase buy bought order transaction sale sold paid pay payment book rent "
    "convert conversion complete finish start engage apply applied add ship deliver"
)
UNDOING = _forms(
    "remove removal removefromcart delete refund return cancel cancellation chargeback void skip "
    "abandon reject fail"
)
DISLIKE = _forms("dislike downvote down thumbsdown hate hide hidden dismiss block uninterested")
IMPRESSION = _forms("impression imp show shown expose exposure serve inview")
YES = words("true t yes y positive pos relevant good wahr vrai verdadero ja oui")
NO = words("false f no n negative neg irrelevant nonrelevant bad falsch faux falso nein non")
ID_WORDS = words("id ids no code key uuid index idx unnamed row version")
SUMMARY_WORDS = words(
    "avg average mean median max min global stock inventory available content age credit risk "
    "fraud seller imdb critic"
)
"""What describes a user or an item, and not what the user did."""
CONTEXT_WORDS = words(
    "mobile desktop tablet web app online device platform os browser channel source page slot "
    "position pos rank sequence seq step number hour day dow weekday weekend week month quarter "
    "year season holiday night store shop region zone country city lat lon latitude longitude "
    "category cat genre department aisle brand size color colour type gender sex male female "
    "member premium prime vip tier level segment cohort group bucket variant arm treatment control "
    "ab experiment test train fold split new returning repeat reordered first guest logged active "
    "verified subscribed subscriber gift promo promotion coupon discount discounted sale free "
    "organic sponsored ad price cost amount revenue total tax fee margin paid payment shipped "
    "shipping delivered delivery express duration seconds minutes length other extra misc"
)
"""What says where, when or on what terms an event took place, and not whether it was a like."""
TIME_WORDS = words("time timestamp ts at on date datetime dt when epoch unix utc")
TYPE_WORDS = words("event action behavior behaviour interaction activity feedback reaction")
GRADE_NAMES = words("relevance rel qrel qrels grade judgement judgment relevancegrade")


def bare_header(header: str) -> str:
    """Without its RecBole type."""
    return _RECBOLE_TYPE.sub("", header)


@lru_cache(maxsize=8192)
def header_key(header: str) -> str:
    """A header without its case, spacing and RecBole type."""
    folded = unicodedata.normalize("NFKC", header).casefold()
    return re.sub(r"[\s_-]", "", bare_header(folded))


@lru_cache(maxsize=8192)
def words_in(name: str) -> frozenset[str]:
    """`watchedAt` and `WATCHED_AT` are both "watched" and "at"."""
    return frozenset(map(str.casefold, _WORD.findall(bare_header(name))))


def event_weight(name: str) -> float | None:
    """What an event of this type counts for, or None if its name does not tell."""
    found = words_in(name)
    if found and found <= YES | NO:
        return float(found <= YES)
    negated = found & {"not", "no", "non"}
    if found & DISLIKE or (negated and "interested" in found):
        return _DISLIKE_WEIGHT
    undone = {word.removeprefix("un") for word in found if word.startswith("un")} & INTEREST
    if found & UNDOING or undone or (found & INTEREST and "undo" in found):
        return -1.0
    # Google Analytics calls an impression view_item_list.
    if (negated and found & INTEREST) or found >= {"view", "list"}:
        return 0.0
    if found & IMPRESSION and not found & {"click", "clicked"}:
        return 0.0
    return 1.0 if found & INTEREST else None
