"""Answer confidence for the terminal."""

from recsys.analytics.confidence.analysis import Confidence
from recsys.report.analyses.tables import print_frame
from recsys.report.terminal import say

_PROMPTS = 5
_COVERAGES = (0.1, 0.25, 0.5, 0.75, 1.0)


def print_confidence(found: Confidence) -> None:
    unsure = found.prompts.sort("semantic_density", maintain_order=True).head(_PROMPTS)
    print_frame("The least certain prompts, with their best answer", unsure.drop("samples"))
    print_frame("Telling right answers from wrong", found.quality)
    if (curve := found.risk_coverage) is not None:
        rows = sorted({curve["coverage"].search_sorted(share) for share in _COVERAGES})
        shown = curve[rows].with_columns(curve["threshold"][rows].round(3))
        print_frame("Keeping the answers whose density reaches a threshold", shown)
    say("", *found.findings)
