"""What is wrong with an embedding space, and what to do. The limits are rules of thumb."""

from typing import Any

import polars as pl

_SKEWED, _UNEVEN, _ORPHANED = 1.4, 0.25, 0.1
_ANISOTROPIC, _COLLAPSED, _DUPLICATED, _RELATED = 0.3, 0.2, 0.02, 0.3
_CLEARLY_LOWER = 0.9
_CENTRE = (
    "centre the vectors. `slatewise run --centre` does so, and `slatewise diagnose VECTORS "
    "--save-centred FILE` writes them for any --embeddings."
)


def at_fault(figures: dict[str, Any]) -> dict[str, str]:
    """The measures that are past their limits, each with its limit."""
    limits = {
        "antihub_share": _ORPHANED,
        "anisotropy": _ANISOTROPIC,
        "duplicate_share": _DUPLICATED,
    }
    if figures["skewness"] > _SKEWED and figures["robin_hood"] > _UNEVEN:
        limits |= {"skewness": _SKEWED, "robin_hood": _UNEVEN}
    faults = {name: f"over {limit:g}" for name, limit in limits.items() if figures[name] > limit}
    least = _COLLAPSED * min(figures["dimensions"], figures["items"] - 1)
    return faults | (
        {"effective_rank": f"under {least:g}"} if figures["effective_rank"] < least else {}
    )


def describe(figures: dict[str, Any], remedies: pl.DataFrame | None) -> list[str]:
    faults = at_fault(figures)
    lines = _faults(figures, faults) or [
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
    tried = {} if remedies is None else {row["remedy"]: row for row in remedies.to_dicts()}
    if centred := tried.get("centre"):
        lines.append(
            f"Centring takes the Robin Hood index from {figures['robin_hood']:.2f} to "
            f"{centred['robin_hood']:.2f}, and keeps {centred['kept']:.0%} of the neighbours."
        )
    if tried.keys() - {"none", "centre"}:
        lines.append("Remedies other than centring yield no vectors, and are for comparison only.")
    if figures["without_vector"]:
        lines.append(f"Items without a vector, which are left out: {figures['without_vector']:,}.")
    if figures["search"] == "approximate":
        lines.append(f"The search was approximate, with a recall of {figures['recall']:.3f}.")
    helps = bool(centred and centred["robin_hood"] < _CLEARLY_LOWER * figures["robin_hood"])
    return [*lines, f"Next step: {_next_step(figures, faults, helps)}"]


def _faults(figures: dict[str, Any], faults: dict[str, str]) -> list[str]:
    lines = []
    if faults.keys() & {"skewness", "antihub_share"}:
        lines.append(
            f"Hubness: {figures['hub_share']:.0%} of items fill {figures['hub_occurrence']:.0%} of "
            f"all neighbour lists, and {figures['antihub_share']:.0%} are nobody's neighbour, so "
            "lists of similar items will repeat the former and never show the latter."
        )
    if "anisotropy" in faults:
        lines.append(
            f"Anisotropy: two random items have a cosine of {figures['anisotropy']:.2f}, so every "
            "history and slate looks narrow."
        )
    if "effective_rank" in faults:
        lines.append(
            f"Collapse: the vectors use about {figures['effective_rank']:.1f} of their "
            f"{figures['dimensions']} dimensions, so narrow interests may be the encoder's doing."
        )
    if "duplicate_share" in faults:
        hubs = figures["twinned_hub_share"]
        lines.append(
            f"Duplicates: {figures['duplicate_share']:.0%} of items have a near twin."
            + (f" So do {hubs:.0%} of the hubs." if hubs > _RELATED else "")
            + (" Rare items are twins if they have the same few users." * _from_events(figures))
        )
    return lines


def _from_events(figures: dict[str, Any]) -> bool:
    return (
        str(figures["provenance"]["encoder"]).removeprefix("blend of ").startswith(("als", "taste"))
    )


def _next_step(figures: dict[str, Any], faults: dict[str, str], centring_helps: bool) -> str:
    """For the fault that may be causing the others."""
    if not faults:
        return "none is needed; use these vectors as they are."
    if "anisotropy" in faults or (centring_helps and "duplicate_share" not in faults):
        return _CENTRE
    if faults.keys() & {"duplicate_share", "effective_rank"}:
        if _from_events(figures):
            return (
                "tell the items apart by more of their text: add `--items FILE --text COLUMN "
                "--space blend` to `slatewise run`."
            )
        if "duplicate_share" in faults:
            return (
                "give repeated items one id, or embed more of their text. `slatewise diagnose "
                "VECTORS --out FILE` lists each item's nearest neighbour and their cosine."
            )
        return "train the encoder for longer, with less regularisation, or on more varied text."
    return (
        "if a few items also fill too many slates, spread them: add `--set exposure=0.2` to "
        "`slatewise rerank`. If not, the vectors can stay as they are."
    )
