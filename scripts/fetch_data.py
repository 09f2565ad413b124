"""Download the study sets that their publishers serve as they are, into a data folder.

python scripts/fetch_data.py datasets

Read each set's terms first: the two from GroupLens are for non-commercial use. docs/quality.md says
where the other sets come from.
"""

import io
import sys
import zipfile
from pathlib import Path
from urllib.request import urlopen

GROUPLENS = "https://files.grouplens.org/datasets"
TWEETS = "https://raw.githubusercontent.com/sidooms/MovieTweetings/master/snapshots/100K"
SOURCES = {
    "ml-latest-small": [f"{GROUPLENS}/movielens/ml-latest-small.zip"],
    "lastfm-2k": [f"{GROUPLENS}/hetrec2011/hetrec2011-lastfm-2k.zip"],
    "movietweetings-100k": [f"{TWEETS}/ratings.dat", f"{TWEETS}/movies.dat"],
}


def fetch(url: str, folder: Path) -> None:
    with urlopen(url, timeout=60) as response:
        files = {url: response.read()}
    if url.endswith(".zip"):
        with zipfile.ZipFile(io.BytesIO(files[url])) as archive:
            files = {name: archive.read(name) for name in archive.namelist() if name[-1] != "/"}
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / Path(name).name).write_bytes(content)


if __name__ == "__main__":
    for set_name, urls in SOURCES.items():
        for source in urls:
            print(source)
            fetch(source, Path(sys.argv[1], set_name))
