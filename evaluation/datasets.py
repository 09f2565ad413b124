"""Where each study set's files lie in a data folder, and a loop over the sets."""

import argparse
import json
import logging
from collections.abc import Callable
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


def study_arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path, help="A JSON line is added for each set and seed.")
    parser.add_argument("--sets", nargs="+", default=list(STUDY_SETS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    return parser


def read_results(file: Path) -> list[dict]:
    return [json.loads(line) for line in file.read_text().splitlines()]


def record_each(arguments: argparse.Namespace, measure: Callable[[str, int], dict]) -> None:
    """Lines that are there already are not measured again."""
    logging.getLogger("recsys").setLevel("ERROR")
    arguments.results.touch()
    for seed in arguments.seeds:
        for name in arguments.sets:
            done = {(row["set"], row["seed"]) for row in read_results(arguments.results)}
            if (name, seed) not in done:
                line = json.dumps({"set": name, "seed": seed} | measure(name, seed))
                with arguments.results.open("a") as file:
                    print(line, file=file)
                print(name, seed, flush=True)
