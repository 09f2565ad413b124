"""The tables of the trade-off study. Each figure is the mean over the seeds.

python -m evaluation.quality.tradeoff_tables RESULTS.jsonl
"""

import json
import sys
from itertools import groupby
from pathlib import Path
from statistics import fmean, geometric_mean

from evaluation.speed.timing import print_header, print_row
from recsys.metrics.options import HEADLINE


def mean(runs, pick):
    return fmean(map(pick, runs))


def best_peer(runs, side, pick):
    """The best strategy on test, which favours the peer, and its figure."""
    figures = {name: fmean(pick(run[side][name]) for run in runs) for name in runs[0][side]}
    return max(figures.items(), key=lambda pair: pair[1])


def on_curve(found):
    return found["curve"]


def tuned_ild(found):
    return found["tuned"][1] - 1 if found["tuned"] else 0.0


def tuned_ndcg(found):
    return found["tuned"][0] if found["tuned"] else 1.0


def ild_table(sets, pick):
    print_header("Data", "slatewise", "pyversity", "Multiple", "pyversity on our gain", "Multiple")
    multiples = {"peers": [], "peers_with_gain": []}
    for name, runs in sets.items():

        def cell(side, ild, strategy=None, runs=runs):
            kept = mean(
                runs, lambda run: tuned_ndcg(run[side][strategy] if strategy else run[side])
            )
            notes = [
                *([strategy] if strategy else []),
                *([f"NDCG {kept:.1%}"] * (pick is tuned_ild)),
            ]
            return f"{ild:+.1%}" + (f" ({', '.join(notes)})" if notes else "")

        ours = mean(runs, lambda run: pick(run["ours"]))
        cells = [cell("ours", ours)]
        for side, found in multiples.items():
            strategy, theirs = best_peer(runs, side, pick)
            found += [ours / theirs] if theirs > 0 else []
            cells += [cell(side, theirs, strategy), f"{found[-1]:.2f}" if theirs > 0 else "–"]
        print_row(name, *cells)
    plain, with_gain = (f"**{geometric_mean(found):.2f}**" for found in multiples.values())
    print_row("Geometric mean", "", "", plain, "", with_gain)


def default_table(sets):
    print_header("Data", "Split", "Test users", *HEADLINE, "Gini", "Base coverage")
    for name, runs in sets.items():

        def of(system, metric, runs=runs):
            return mean(runs, lambda run: run["default"][system][metric])

        changes = [f"{of('tuned', metric) / of('base', metric) - 1:+.1%}" for metric in HEADLINE]
        gini = f"{of('base', 'gini'):.3f} → {of('tuned', 'gini'):.3f}"
        facts = runs[0]["protocol"], f"{runs[0]['test_users']:,}"
        print_row(name, *facts, *changes, gini, f"{of('base', 'coverage'):.0%}")


def gap_table(sets):
    def gaps(run, target):
        points = (point for peer in run["peers"].values() for point in peer["gaps"])
        ndcg, gap = min(points, key=lambda point: point[1])
        curve = run["ours"]["gaps"][target]
        return gap, min((ours for kept, ours in curve if kept >= ndcg), default=curve[0][1])

    print_header("Data", "Base", "Best peer", "`plain`", "`shrunk`", "`corrected`")
    for name, runs in sets.items():
        peer, cells = mean(runs, lambda run: gaps(run, "plain")[0]), []
        for target in ("plain", "shrunk", "corrected"):
            ours = fmean(gaps(run, target)[1] for run in runs)
            cells += [f"{ours:.3f} ({ours / peer:.2f})"]
        base = mean(runs, lambda run: run["default"]["base"]["breadth_gap"])
        print_row(name, f"{base:.3f}", f"{peer:.3f}", *cells)


def floor_table(runs):
    print_header("Test users", "Goal", "Runs", "At 97% or more", "Lowest")
    for size, chosen in (("2,000 or more", True), ("fewer", False)):
        some = [run for run in runs if (run["test_users"] >= 2_000) == chosen]
        goals = {
            "default": [
                run["default"]["tuned"]["ndcg"] / run["default"]["base"]["ndcg"] for run in some
            ],
            "`--maximize ild`": [tuned_ndcg(run["ours"]) for run in some],
            "the same, `--gain scores`": [tuned_ndcg(run["ours_on_scores"]) for run in some],
        }
        for goal, kept in goals.items():
            if kept:
                print_row(size, goal, len(kept), sum(x >= 0.97 for x in kept), f"{min(kept):.1%}")


def ablation_table(sets):
    rows = {
        "Scores, one weight": lambda run: run["ours_on_scores"]["plain"],
        "Scores, with density targets and weights": lambda run: run["ours_on_scores"]["curve"],
        "Learned gain, one weight": lambda run: run["ours"]["plain"],
        "Learned gain, with density targets and weights": lambda run: run["ours"]["curve"],
        "The same, weights shuffled among users": lambda run: run["ours"]["shuffled"],
        "Ceiling: diversity 1, whatever it costs": lambda run: run["ours"]["ceiling"],
    }
    for variant in next(iter(sets.values()))[0]["ablation"]:
        rows[variant[0].upper() + variant[1:]] = lambda run, key=variant: run["ablation"][key]
    print_header("Variant", *sets, "Multiple")
    for title, pick in rows.items():
        gains = [mean(runs, pick) for runs in sets.values()]
        peers = [best_peer(runs, "peers", on_curve)[1] for runs in sets.values()]
        ratios = [
            max(ours, 1e-9) / theirs for ours, theirs in zip(gains, peers, strict=True) if theirs
        ]
        print_row(title, *(f"{gain:+.1%}" for gain in gains), f"{geometric_mean(ratios):.2f}")
    lifts = (mean(runs, lambda run: run["gain_alone"][0] - 1) for runs in sets.values())
    print_row("NDCG of the gain alone", *(f"{lift:+.1%}" for lift in lifts), "")


def main() -> None:
    runs = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
    order = list(dict.fromkeys(run["set"] for run in runs))
    runs.sort(key=lambda run: order.index(run["set"]))
    sets = {name: list(group) for name, group in groupby(runs, lambda run: run["set"])}
    ild_table(sets, on_curve)
    ild_table(sets, tuned_ild)
    default_table(sets)
    gap_table(sets)
    floor_table(runs)
    ablation_table(sets)
    peers = [
        peer for run in runs for side in ("peers", "peers_with_gain") for peer in run[side].values()
    ]
    apart = max(
        abs(a - b)
        for peer in peers
        if peer["tuned"]
        for a, b in zip(peer["tuned"], peer["on_our_kernels"], strict=True)
    )
    print(f"\npyversity and our kernels on its objectives differ by at most {apart:.2%}.")


if __name__ == "__main__":
    main()
