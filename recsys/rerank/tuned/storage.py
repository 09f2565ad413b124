"""The stored form of a tuned re-ranker: JSON and Parquet in one zip file.

Loading runs no polars query, so that a forked worker can do it.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from recsys.base.arrays import plain
from recsys.base.errors import InputError
from recsys.data.ids import Ids
from recsys.data.items.blend import Blend
from recsys.data.items.catalogue import Catalogue
from recsys.data.items.embeddings import Embeddings
from recsys.data.items.provenance import Provenance
from recsys.data.policy import ShowPolicy
from recsys.io.archive import Tables, read_archive, write_archive
from recsys.io.embedding_files import embeddings_of_frame
from recsys.io.staging import finish_commit
from recsys.io.versions import reading_stored
from recsys.rerank.constraints.rules import Rules
from recsys.rerank.gain.cooccurrence import CoOccurrence
from recsys.rerank.gain.item_stats import ItemStats
from recsys.rerank.gain.layout import Reach
from recsys.rerank.gain.learned import LearnedGain
from recsys.rerank.gain.model import Logistic
from recsys.rerank.method import Method
from recsys.rerank.methods.registry import METHODS, find_method, method_name
from recsys.rerank.norms import Norms
from recsys.rerank.terms.bonus import ItemBonus
from recsys.rerank.tuned.state import TunedState

TUNED_FILE = "tuned.zip"
_OF_GAIN = ("model", "scale", "note", "sources", "plain", "reach", "hit_line")


def save_state(state: TunedState, folder: str | Path) -> None:
    content: dict[str, Any] = {
        "method": method_name(type(state.reranker)),
        "built_in": type(state.reranker) in METHODS.values(),
        "fields": state.reranker.model_dump(),
        "k": state.k,
        "category": state.category,
        "allow_repeats": state.policy.allow_repeats,
        "norms": state.norms,
        "provenance": state.provenance,
        "landmark_breadth": state.landmark_breadth,
        "facets": dict(state.blend.weights) if state.blend else {},
        "blended": [*state.blend.facets] if state.blend else [],
    }
    tables = {"landmarks": pl.DataFrame({"item": state.landmarks.values})}
    if (gain := state.gain) and gain.model:
        stats, pairs = gain.item_stats, gain.item_stats.cooccurrence
        content["gain"] = {name: getattr(gain, name) for name in _OF_GAIN}
        content["gain"]["sides"] = [*stats.side_spaces]
        tables["item_stats"] = pl.DataFrame(stats.columns)
        tables["cooccurrence"] = pl.DataFrame(
            {"item": stats.ids.values, "items": pairs.items, "strengths": pairs.strengths}
        )
        tables |= _frames("side", stats.side_spaces)
    for more, frames in (part.to_stored() for part in (state.rules, state.bonus) if part):
        content, tables = content | more, tables | frames
    if state.catalogue:
        tables["items"] = state.catalogue.fields
    if state.blend:
        tables |= _frames("facet", state.blend.facets)
    write_archive(Path(folder, TUNED_FILE), "tuned", content, tables)


def load_state(folder: str | Path, method: str | type[Method] | None = None) -> TunedState:
    finish_commit(Path(folder).expanduser())
    path = Path(folder, TUNED_FILE).expanduser()
    stored, tables = read_archive(path, "tuned")
    with reading_stored(path):
        name, built_in = stored["method"], stored["built_in"]
    if method is None and not (built_in and name in METHODS):
        raise InputError(
            f"{path} holds a re-ranker of your own, {name}; give --method FILE.py:Name, "
            "or its class as method="
        )
    if method_name(kind := find_method(method or name)) != name:
        raise InputError(f"{path} was tuned for {name}, not for {method_name(kind)}")
    with reading_stored(path):
        if stored["format_version"] == 1:
            _from_format_1(stored, tables)
        reranker, rules = kind(**stored["fields"]), Rules.from_stored(stored, tables)
        category = stored["category"]
        needs_items = category or reranker.columns() or (rules and rules.columns)
        items = tables["items"] if needs_items else None
        facets = _spaces("facet", stored["blended"], tables)
        return TunedState(
            reranker=reranker,
            k=stored["k"],
            gain=_gain(stored["gain"], tables) if "gain" in stored else None,
            rules=rules,
            catalogue=None if items is None else Catalogue(Ids(items["item"]), items, category),
            bonus=ItemBonus.from_stored(stored, tables),
            norms=Norms(**stored["norms"]),
            provenance=Provenance(**stored["provenance"]),
            landmarks=Ids(tables["landmarks"]["item"]),
            landmark_breadth=stored["landmark_breadth"],
            policy=ShowPolicy(stored["allow_repeats"]),
            blend=Blend(facets, stored["facets"]) if facets else None,
        )


def _from_format_1(stored: dict[str, Any], tables: Tables) -> None:
    """It had no repeats, facets or further scores, and named two tables otherwise."""
    stored |= {"allow_repeats": False, "facets": {}, "blended": [], "category": None}
    fields = stored["fields"]
    if stored["built_in"] and (fields.get("novelty") or fields.get("exposure")):
        stored["prices"] = {}  # With which the table of these terms is required.
    if gain := stored.get("gain"):
        tables |= {"item_stats": tables["census"], "cooccurrence": tables["companions"]}
        ends = [name for name in gain["model"]["names"] if name.endswith("_nearest_3")]
        gain |= {"sources": (), "plain": None, "reach": {}, "hit_line": (0.0, 0.0)}
        gain["sides"] = [name.removesuffix("_nearest_3") for name in ends]


def _gain(stored: dict[str, Any], tables: Tables) -> LearnedGain:
    pairs = tables["cooccurrence"]
    stats = ItemStats(
        Ids(pairs["item"]),
        {column.name: column.to_numpy() for column in tables["item_stats"]},
        CoOccurrence(
            plain(pairs["items"].to_numpy(), np.int32),
            plain(pairs["strengths"].to_numpy(), np.float32),
        ),
        _spaces("side", stored["sides"], tables),
    )
    # The kernels trust these numbers as indices.
    closest, size = stats.cooccurrence.items, len(stats.ids)
    if stats.tables.shape[1] != size + 1 or (closest.view(np.uint32) >= size).any():
        raise ValueError("its tables of items do not match")
    return LearnedGain(
        model=Logistic(**stored["model"]),
        item_stats=stats,
        scale=stored["scale"],
        note=stored["note"],
        sources=tuple(stored["sources"]),
        plain=stored["plain"] and Logistic(**stored["plain"]),
        reach=Reach(**stored["reach"]),
        hit_line=tuple(stored["hit_line"]),
    )


def _frames(kind: str, spaces: Mapping[str, Embeddings]) -> Tables:
    return {f"{kind}_{name}": space.to_frame() for name, space in spaces.items()}


def _spaces(kind: str, names: list[str], tables: Tables) -> dict[str, Embeddings]:
    return {name: embeddings_of_frame(tables[f"{kind}_{name}"]) for name in names}
