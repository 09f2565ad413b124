"""Where each study set's files lie in a data folder."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class StudySet:
    events: str
    items: str
    text: tuple[str, ...]


STUDY_SETS = {
    "ml-latest-small": StudySet("ratings.csv", "movies.csv", ("title", "genres")),
    "movietweetings-100k": StudySet("ratings.dat", "movies.dat", ("title", "genres")),
    "online-retail": StudySet("onlineretail.csv.gz", "onlineretail.csv.gz", ("Description",)),
    "lastfm-2k": StudySet("user_artists.dat", "artists.dat", ("name",)),
    "citeulike-a": StudySet("events.csv", "items.csv", ("tags",)),
    "anime": StudySet("anime_history.dat", "anime_info.dat", ("name", "genre")),
    "amazon-beauty": StudySet("events.csv.gz", "items.csv.gz", ("title",)),
    "amazon-books": StudySet("events.csv.gz", "items.csv.gz", ("title",)),
}


def events_file(folder: Path, name: str) -> Path:
    return folder / name / STUDY_SETS[name].events


def items_file(folder: Path, name: str) -> Path:
    return folder / name / STUDY_SETS[name].items
