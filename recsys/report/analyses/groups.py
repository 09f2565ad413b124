"""The density of groups, for the terminal."""

from recsys.analytics.groups.analysis import GroupDensity
from recsys.report.analyses.tables import print_frame
from recsys.report.terminal import say


def print_groups(found: GroupDensity) -> None:
    print_frame("Density by group", found.groups.drop("error", "short", strict=False))
    if found.comparisons is not None:
        by_evidence = found.comparisons.sort("p_value", nulls_last=True, maintain_order=True)
        print_frame("D(A) - D(B), with its 95% interval", by_evidence)
    print_frame("The threshold in each slice", found.slices)
    say("", *found.findings)
