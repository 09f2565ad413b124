"""What is wrong with an embedding space, and what to try. The limits are rules of thumb."""

from typing import Any

import polars as pl

_SKEWED, _UNEVEN, _ORPHANED = 1.4, 0.25, 0.1
_ANISOTROPIC, _COLLAPSED, _DUPLICATED, _RELATED = 0.3, 0.2, 0.02, 0.3


def describe(figures: dict[str, Any], remedies: pl.DataFrame | None) -> list[str]:
    lines = _faults(figures, advise=remedies is None) or [
        "Nothing stands out: no marked hubness, common direction, collapse or duplication."
    ]
    for name, what in (("popularity", "liked items"), ("exposure", "places in slates")):
        if name in figures and abs(correlation := figures[name]["correlation"]) <= 1:
            relation = "rises with" if correlation > 0 else "falls with"
            lines.append(
                f"Hubness {relation if abs(correlation) >= _RELATED else 'has little to do with'} "
                f"{name} (rank correlation {correlation:.2f}): hubs are {figures['hub_share']:.1%} "
                f"of the catalogue and {figures[name]['hubs_share']:.1%} of {what}."
            )
    if remedies is not None:
        best = remedies.sort("robin_hood", maintain_order=True).row(0, named=True)
        lines.append(
            "No remedy tried spreads the neighbours more evenly."
            if best["remedy"] == "none"
            else f"The best remedy tried is {best['remedy']}: it takes the Robin Hood index from "
            f"{figures['robin_hood']:.2f} to {best['robin_hood']:.2f}, and keeps "
            f"{best['kept']:.0%} of the neighbours."
        )
    if figures["without_vector"]:
        lines.append(f"Items without a vector, which are left out: {figures['without_vector']:,}.")
    if figures["search"] == "approximate":
        lines.append(f"The search was approximate, with a recall of {figures['recall']:.3f}.")
    return lines


def _faults(figures: dict[str, Any], advise: bool) -> list[str]:
    lines = []
    skewed = figures["skewness"] > _SKEWED and figures["robin_hood"] > _UNEVEN
    if skewed or figures["antihub_share"] > _ORPHANED:
        lines.append(
            f"Hubness: {figures['hub_share']:.0%} of items fill {figures['hub_occurrence']:.0%} of "
            f"all neighbour lists, and {figures['antihub_share']:.0%} are nobody's neighbour, so "
            "lists of similar items will repeat the former and never show the latter."
            + (" See what helps with --remedy all." if advise else "")
        )
    if figures["anisotropy"] > _ANISOTROPIC:
        lines.append(
            f"Anisotropy: two random items have a cosine of {figures['anisotropy']:.2f}, so every "
            "history and slate looks narrow. Centre the vectors (--save-centred)."
        )
    if figures["effective_rank"] < _COLLAPSED * min(figures["dimensions"], figures["items"] - 1):
        lines.append(
            f"Collapse: the vectors use about {figures['effective_rank']:.1f} of their "
            f"{figures['dimensions']} dimensions, so narrow interests may be the encoder's doing. "
            "Try less regularisation, more training or more varied text."
        )
    if figures["duplicate_share"] > _DUPLICATED:
        hubs = figures["twinned_hub_share"]
        first = f" So do {hubs:.0%} of the hubs, so start here." if hubs > _RELATED else ""
        cause = (
            "With ALS these are mostly rare items that share their only users; drop rare items, "
            "or embed their text."
            if figures["provenance"]["encoder"] == "als"
            else "Merge repeated items, or give the encoder more to tell them apart by."
        )
        lines.append(
            f"Duplicates: {figures['duplicate_share']:.0%} of items have a near twin.{first} "
            f"{cause}"
        )
    return lines
