"""The tables of docs/quality.md, from what the trade-off study wrote. Figures are means over seeds.

python -m evaluation.quality.tradeoff_tables RESULTS.jsonl [RIVALS.jsonl]
"""

import sys
from pathlib import Path

import numpy as np
from scipy.stats import gmean

from evaluation.datasets import read_results
from evaluation.quality.frontier import KEEP, kept


def table(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"\n## {title}\n")
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(cells), "|")


def mean(runs: list[dict], system: str, metric: str) -> float:
    return float(
        np.mean([run["systems"].get(system, run["systems"]["base"])[metric] for run in runs])
    )


def ratio(runs: list[dict], metric: str, system: str = "tuned") -> float:
    return mean(runs, system, metric) / mean(runs, "base", metric)


def change(runs: list[dict], metric: str, system: str = "tuned") -> str:
    known = metric in runs[0]["systems"]["base"]
    return f"{ratio(runs, metric, system) - 1:+.1%}" if known else "–"


def before_and_after(runs: list[dict], metric: str, form: str) -> str:
    return " → ".join(format(mean(runs, system, metric), form) for system in ("base", "tuned"))


def against_rivals(sets: dict[str, list[dict]], rivals: list[dict]) -> None:
    """On the seeds that the rivals were run with."""
    names, rows = ("trending", "rp3beta", "ease", "als"), []
    for name, runs in sets.items():
        if theirs := {row["seed"]: row["ndcg"] for row in rivals if row["set"] == name}:
            runs = [run for run in runs if run["seed"] in theirs]
            each = [theirs[run["seed"]] for run in runs]
            ndcg = {rival: np.mean([found[rival] for found in each]) for rival in each[0]}
            cells = [f"{ndcg[rival]:.4f}" if rival in ndcg else "–" for rival in names]
            ours = [mean(runs, system, "ndcg") for system in ("base", "tuned")]
            rows.append(
                [name, *cells, *(f"{at:.4f} ({at / max(ndcg.values()):.0%})" for at in ours)]
            )
    header = ["Data", "Trending", "RP3beta", "EASE", "ALS", "Base", "Tuned"]
    table("NDCG, and its share of the best rival's", header, rows)


def default_run(sets: dict[str, list[dict]]) -> None:
    rows = [
        [
            name,
            ", ".join(sorted({run["base"] for run in runs})),
            change(runs, "ndcg", "gain"),
            *(change(runs, metric) for metric in ("ndcg", "recall", "ild", "novelty")),
            f"{before_and_after(runs, 'coverage', '.1%')} ({ratio(runs, 'coverage'):.2f}×)",
            change(runs, "interests_served"),
        ]
        for name, runs in sets.items()
    ]
    header = ["Data", "Base", "NDCG, re-scored", "NDCG", "Recall", "ILD", "Novelty", "Coverage"]
    table("The default run", [*header, "Interests served"], rows)
    for metric in ("ndcg", "recall"):
        lowest = min(ratio([run], metric) for runs in sets.values() for run in runs)
        print(f"\nThe lowest {metric} of any single run is {lowest:.1%} of the base's.")


def categories(sets: dict[str, list[dict]]) -> None:
    sets = {name: runs for name, runs in sets.items() if "categories" in runs[0]["systems"]["base"]}
    rows = [
        [
            name,
            f"{before_and_after(runs, 'categories', '.1f')} ({change(runs, 'categories')})",
            before_and_after(runs, "top_category_share", ".0%"),
            before_and_after(runs, "near_duplicates", ".2f"),
            change(runs, "ild_taste"),
        ]
        for name, runs in sets.items()
    ]
    overall = gmean([ratio(runs, "categories") for runs in sets.values()]) - 1
    header = ["Data", "Distinct categories", "The largest one's share", "Near duplicates"]
    rows.append(["Geometric mean", f"{overall:+.1%}", "", "", ""])
    table("Variety in plain units", [*header, "ILD in taste"], rows)


def best(curves: list[list[dict]], metric: str, pick=max) -> float:
    """The mean over the seeds of each curve's best ratio at 98% of the base's NDCG or more."""
    return float(np.mean([pick([1.0, *(at[metric] for at in kept(one))]) for one in curves]))


def best_peer(runs: list[dict], side: str, metric: str, pick=max) -> tuple[float, str]:
    strategies = {name: [run[side][name]["curve"] for run in runs] for name in runs[0][side]}
    return pick((best(curves, metric, pick), name) for name, curves in strategies.items())


def against_pyversity(sets: dict[str, list[dict]]) -> None:
    rows, multiples = [], []
    for name, runs in sets.items():
        ours = best([run["ours"]["density"] for run in runs], "ild") - 1
        alone = best([run["ours_on_scores"] for run in runs], "ild") - 1
        row = [name, f"{ours:+.1%}", f"{alone:+.1%}"]
        for side in ("peers", "peers_on_gain"):
            theirs, strategy = best_peer(runs, side, "ild")
            # Where the gain alone is under the floor, neither side has a point to compare.
            multiples.append(ours / (theirs - 1) if theirs > 1 else np.nan)
            row += [f"{theirs - 1:+.1%} ({strategy})", f"{multiples[-1]:.2f}"]
        rows.append(row)
    overall = [f"**{gmean(multiples[side::2], nan_policy='omit'):.2f}**" for side in (0, 1)]
    rows.append(["Geometric mean", "", "", "", overall[0], "", overall[1]])
    header = ["Data", "slatewise", "Without the gain", "pyversity", "Multiple"]
    table(f"ILD at {KEEP:.0%} of NDCG", [*header, "pyversity on our gain", "Multiple"], rows)
    same = [
        strategy["same_as_pyversity"]
        for runs in sets.values()
        for run in runs
        for side in ("peers", "peers_on_gain")
        for strategy in run[side].values()
    ]
    print(f"\nItems shared with pyversity's slates: {np.mean(same):.1%}, at least {min(same):.1%}.")


def future_gap(sets: dict[str, list[dict]]) -> None:
    ours = ("own targets", "one target", "shuffled targets")
    gaps = {
        name: [best_peer(runs, side, "future_gap", min)[0] for side in ("peers", "peers_on_gain")]
        + [best([run["ours"][one] for run in runs], "future_gap", min) for one in ours]
        for name, runs in sets.items()
    }
    gaps["Geometric mean"] = gmean(list(gaps.values()))
    rows = [
        [name, *(f"{gap:.2f}" for gap in found), f"{found[2] / found[0] - 1:+.0%}"]
        for name, found in gaps.items()
    ]
    header = ["Data", "pyversity", "pyversity on our gain", *map(str.capitalize, ours)]
    table("The future gap, as a share of the base's", [*header, "Own against pyversity"], rows)


def main() -> None:
    sets = {}
    for run in read_results(Path(sys.argv[1])):
        sets.setdefault(run["set"], []).append(run)
    if len(sys.argv) > 2:
        against_rivals(sets, read_results(Path(sys.argv[2])))
    default_run(sets)
    categories(sets)
    curved = {name: [run for run in runs if "ours" in run] for name, runs in sets.items()}
    if curved := {name: runs for name, runs in curved.items() if runs}:
        against_pyversity(curved)
        future_gap(curved)


if __name__ == "__main__":
    main()
