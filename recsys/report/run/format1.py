"""The documents of a run folder of format 1, in today's shape."""

from collections.abc import Sequence
from dataclasses import asdict

from recsys.experiment.choosing.verdict import judge
from recsys.report.wording import Summary

_NO_INTERVAL = {"low": None, "high": None, "p_value": None, "p_adjusted": None}


def is_format_1(summary: Summary) -> bool:
    return "verdict" not in summary


def summary_from_format_1(summary: Summary, methods: Sequence[str] = ()) -> Summary:
    """Its files hold the tuner's choice whatever the test said, and no values for single users."""
    means, chosen = summary["systems"], summary["chosen"]
    steps, earlier = {}, "base"
    for system in ("rules", "gain", *(["tuned"] if chosen else [])):
        if system in means:
            plain = {
                name: {
                    "change": value / old - 1
                    if value is not None and (old := means[earlier][name])
                    else None
                }
                | _NO_INTERVAL
                for name, value in means[system].items()
            }
            steps[system] = summary["comparisons"][system] if earlier == "base" else plain
            earlier = system
    maximize = [name for name in summary["goal"]["maximize"] if name not in ("ndcg", "recall")]
    lower = {"gini", "nearest_pair", "breadth_gap", "miscalibration", "empty_share", "short_share"}
    found: Summary = summary | {
        "chosen": chosen and chosen | {"trial": None, "misses": {}, "after_test": False},
        "goal": summary["goal"]
        | {"gained": (maximize or ["ild"])[0], "own_floors": {}, "own_maximize": []}
        | {"lower_is_better": [*lower, *summary["goal"]["lower_is_better"]]},
        "independent_variety": "text" in summary or "category_coverage" in means["base"],
        "steps": steps,
        **{name: {} for name in ("nearest", "offers", "exposure_by")},
        **dict.fromkeys(("space_flaw", "live_test", "category", "rules"), None),
        "rivals": [],
        "lists": "users",
        "plugins": {"method": [name for name in methods if ":" in name]},
    }
    delivers = "tuned" if chosen else "rules" if "rules" in means else "base"
    return found | {"verdict": asdict(judge(found)) | {"delivers": delivers}}


def details_from_format_1(details: Summary) -> Summary:
    for tried in details["trade_off"]["methods"].values():
        tried |= {"trials": [None] * len(tried["fields"]), "misses": [{}] * len(tried["fields"])}
    for user in details["examples"]:
        for slot in (*user["before"], *user["after"]):
            slot |= {"why": None, "categories": [], "original_rank": slot.get("original_rank")}
    return details | {"after": "tuned", "trade_off": details["trade_off"] | {"base": {}}}
