"""The stored form of a tuned re-ranker: JSON and Parquet in one zip file."""

from pathlib import Path

import polars as pl

from recsys.base.errors import InputError
from recsys.data.catalogue import Catalogue
from recsys.data.ids import Ids
from recsys.data.provenance import Provenance
from recsys.io.archive import read_archive, write_archive
from recsys.io.staging import finish_commit
from recsys.rerank.constraints.rules import Rules
from recsys.rerank.gain.item_stats import ItemStats
from recsys.rerank.gain.learned import LearnedGain
from recsys.rerank.gain.model import Logistic
from recsys.rerank.method import Method
from recsys.rerank.methods.registry import METHODS, find_method, method_name
from recsys.rerank.norms import Norms
from recsys.rerank.terms.bonus import ItemBonus
from recsys.rerank.tuned.state import TunedState

TUNED_FILE = "tuned.zip"


def save_state(tuned: TunedState, folder: str | Path) -> None:
    content = {
        "method": method_name(type(tuned.reranker)),
        "built_in": type(tuned.reranker) in METHODS.values(),
        "fields": tuned.reranker.model_dump(),
        "k": tuned.k,
        "norms": tuned.norms,
        "provenance": tuned.provenance,
        "landmark_breadth": tuned.landmark_breadth,
    }
    tables = {"landmarks": pl.DataFrame({"item": tuned.landmarks.values})}
    if (gain := tuned.gain) and gain.model:
        content["gain"] = {"model": gain.model, "scale": gain.scale, "note": gain.note}
        tables |= gain.item_stats.to_tables()
    for fields, frames in (part.to_stored() for part in (tuned.rules, tuned.bonus) if part):
        content, tables = content | fields, tables | frames
    if tuned.catalogue:
        tables["items"] = tuned.catalogue.fields
    write_archive(Path(folder, TUNED_FILE), "tuned", content, tables)


def load_state(folder: str | Path, method: str | type[Method] | None = None) -> TunedState:
    finish_commit(Path(folder).expanduser())
    path = Path(folder, TUNED_FILE).expanduser()
    stored, tables = read_archive(path, "tuned")
    name = stored["method"]
    if method is None and not (stored["built_in"] and name in METHODS):
        raise InputError(
            f"{path} holds a re-ranker of your own, {name}; give --method FILE.py:Name, "
            "or its class as method="
        )
    kind = find_method(method or name)
    if method_name(kind) != name:
        raise InputError(f"{path} was tuned for {name}, not for {method_name(kind)}")
    gain = None
    if learned := stored.get("gain"):
        model, item_stats = Logistic(**learned["model"]), ItemStats.from_tables(tables)
        gain = LearnedGain(model, item_stats, learned["scale"], learned["note"])
    items = tables.get("items")
    return TunedState(
        reranker=kind(**stored["fields"]),
        k=stored["k"],
        gain=gain,
        rules=Rules.from_stored(stored, tables),
        catalogue=None if items is None else Catalogue(Ids(items["item"]), items),
        bonus=ItemBonus.from_stored(stored, tables),
        norms=Norms(**stored["norms"]),
        provenance=Provenance(**stored["provenance"]),
        landmarks=Ids(tables["landmarks"]["item"]),
        landmark_breadth=stored["landmark_breadth"],
    )
