"""The catalogues and sentence pairs behind the text studies."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from recsys.io.loading.catalogue import read_catalogue
from recsys.io.tables.columns import ITEM, USER
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.read import read_table


@dataclass(frozen=True)
class Task:
    name: str
    texts: pl.DataFrame
    """`item`, then the columns to embed."""
    truth: pl.DataFrame
    """`item` and `label`: its users or its categories, which the encoder never sees."""


def catalogue_tasks(data: Path) -> Iterator[Task]:
    def items(file: str, *columns: str, **options: str) -> pl.DataFrame:
        fields = read_catalogue(data / file, columns, ReadOptions(**options)).fields
        return fields.select("item", *columns)

    def users(file: str) -> pl.DataFrame:
        return read_table(data / file, [USER, ITEM]).frame.select("item", label="user")

    def categories(frame: pl.DataFrame, column: str, separator: str) -> pl.DataFrame:
        return frame.select("item", label=pl.col(column).str.split(separator)).explode("label")

    def tabs(file: str) -> pl.DataFrame:
        options = {"separator": "\t", "quote_char": None, "encoding": "latin1"}
        return pl.read_csv(data / file, infer_schema=False, **options)

    movies = items("ml-latest-small/movies.csv", "title", "genres")
    yield Task("MovieLens", movies, users("ml-latest-small/ratings.csv"))
    rows = (data / "movietweetings-100k/movies.dat").read_text("utf-8").splitlines()
    tweeted = pl.DataFrame([row.split("::") for row in rows], movies.columns, orient="row")
    yield Task("MovieTweetings", tweeted, users("movietweetings-100k/ratings.dat"))
    anime = items("anime/anime_info.dat", "name", "genre")
    yield Task("Anime", anime, users("anime/anime_history.dat"))
    yield Task("CiteULike", items("citeulike-a/items.csv", "tags"), users("citeulike-a/events.csv"))
    tags = tabs("lastfm-2k/user_taggedartists.dat").join(
        tabs("lastfm-2k/tags.dat"), on="tagID", maintain_order="left"
    )
    artists = tags.group_by(item="artistID", maintain_order=True).agg(
        pl.col("tagValue").unique(maintain_order=True).str.join("|")
    )
    yield Task("Last.fm", artists, users("lastfm-2k/user_artists.dat"))
    retail = "online-retail/onlineretail.csv.gz"
    yield Task("Retail", items(retail, "Description"), users(retail))
    office = items("amazon-office/items.jsonl", "title", "description")
    yield Task("Office", office, users("amazon-office/events.csv"))
    yield Task("MovieLens genres", movies.drop("genres"), categories(movies, "genres", "|"))
    yield Task("Anime genres", anime.drop("genre"), categories(anime, "genre", ", "))


def sentence_pairs(data: Path, language: str) -> dict[str, pl.DataFrame]:
    """Frames of `first`, `second` and `score`, by the name of their part."""
    names = ["first", "second", "score"]
    if language != "ja":
        files = {part: f"stsb/stsb-{language}-{part}.csv" for part in ("train", "dev", "test")}
        return {
            part: pl.read_csv(data / file, has_header=False, new_columns=names)
            for part, file in files.items()
        }
    sick = pl.read_csv(data / "jsick/test.tsv", separator="\t", quote_char=None)
    parts = {"JSICK test": sick["sentence_A_Ja", "sentence_B_Ja", "relatedness_score_Ja"]}
    for part in ("train", "valid"):
        frame = pl.read_ndjson(data / f"jsts/{part}-v1.3.json")
        parts[f"JSTS {part}"] = frame["sentence1", "sentence2", "label"]
    return {part: pl.DataFrame(frame.rows(), names, orient="row") for part, frame in parts.items()}
