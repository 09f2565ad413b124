"""What a reader must know beside the verdict."""

from collections.abc import Iterator

from recsys.experiment.choosing.verdict import direction
from recsys.report.wording import Summary, change_with_interval, percent

FLAWS = {
    "collapsed": "The item vectors have collapsed: nearly all point one way, so distances between "
    "them are no measure of variety.",
    "no_taste": "Users' later likes are no nearer to their own history than to a stranger's, so "
    "variety in taste means nothing here.",
}
UNCONFIRMED = (
    "Nothing independent confirms the variety: it is measured only by the item vectors that were "
    "used to make it. To check it, give --items with a --category or --text column."
)
_FEW_USERS, _MANY_REPEATS = 200, 0.1


def notes(summary: Summary) -> list[str]:
    return [*_on_choice(summary), *_on_rules(summary), *_on_variety(summary), *_on_test(summary)]


def _on_choice(summary: Summary) -> Iterator[str]:
    if summary["chosen"] and summary["chosen"]["after_test"]:
        yield "This setting was chosen after the test had been seen, so its figures may flatter it."


def _on_rules(summary: Summary) -> Iterator[str]:
    rules = summary["rules"] or ()
    if unmet := max((row["unmet"] for row in rules), default=0):
        yield f"Test lists that miss one of your rules: {unmet:,}."
    for row in rules:
        if row["short"]:
            yield f"The lists fall short of your rule of {row['rule']}: {row['note']}."
    if summary["goal"]["against"] == "rules":
        yield (
            "Your rules alone cost more accuracy than you allowed, so the limits are measured from "
            "the list with the rules applied."
        )


def _on_variety(summary: Summary) -> Iterator[str]:
    if (flaw := summary["space_flaw"]) and flaw != summary["verdict"]["reason"]:
        yield FLAWS[flaw]
    if not summary["independent_variety"]:
        yield UNCONFIRMED
    if summary["verdict"]["delivers"] != "tuned":
        return
    changes = summary["comparisons"]["tuned"]
    if "categories" in changes and direction(changes["categories"]) != "better":
        yield (
            "The lists do not clearly span more categories than today "
            f"({percent(changes['categories']['change'])}), so the variety may be hard to see."
        )
    if (served := changes.get("interests_served")) and direction(served) == "worse":
        yield (
            "The lists come less near to what users went on to like: interests served changed by "
            f"{change_with_interval(served)}."
        )
    if (gap := changes.get("future_gap")) and direction(gap, lower_is_better=True) == "worse":
        yield (
            "The lists match less well than today how varied each user's later likes were: that "
            f"gap changed by {change_with_interval(gap)}."
        )


def _on_test(summary: Summary) -> Iterator[str]:
    if "sources" in summary or "als" in summary:
        count = len(summary["sources"]["rows"]) if "sources" in summary else 1
        model = f"the best of {count} models" if count > 1 else "a model"
        yield (
            f"Today's ranking is {model} fitted to your log, and stands in for your live system. "
            "To compare with that system itself, use the tune command."
        )
    if (repeats := summary.get("repeats")) and repeats["share"] >= _MANY_REPEATS:
        rule = "They count as likes" if repeats["allowed"] else "The lists never show those"
        yield (
            f"{repeats['share']:.0%} of what users went on to take, they had taken before. {rule}"
            + ("." if repeats["allowed"] else "; --repeats allow would.")
        )
    if "popular" not in summary["systems"]:  # That row needs events.
        yield "There are no events here, so a like is an item that --truth holds to be relevant."
    counts = summary["users"]
    if (count := counts.get("users", counts["scored"])) < _FEW_USERS:
        unit = summary["lists"] if count == counts["scored"] else "users"
        yield f"With only {count:,} test {unit}, the intervals are rough."
    yield "These figures replay past events. Only a live test shows how users respond."
