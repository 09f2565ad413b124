"""What `speed_all` times, and on what."""

from dataclasses import dataclass, replace
from pathlib import Path

import faiss
import numpy as np
import polars as pl

import recsys as rs
from evaluation.workloads import with_text_ids
from recsys.data.synthetic import generate
from recsys.embed.retrieval import recommend

DIMENSIONS, TEXT_DIMENSIONS, VOCABULARY = 50, 300, 30_000
QUICK = "--trials 22 --quiet"


@dataclass(frozen=True)
class Inputs:
    events: pl.DataFrame
    train: pl.DataFrame
    test: pl.DataFrame
    items: pl.DataFrame
    history: rs.ItemLists
    factors: object
    pool: rs.ItemLists
    texts: pl.DataFrame
    """A text of 20 words for each user, with Zipf's law, in one of two periods."""

    @classmethod
    def generate(cls, users: int) -> "Inputs":
        rng = np.random.default_rng(0)
        events, items = map(with_text_ids, generate(users, max(500, users // 5), 25 * users))
        late = pl.col("timestamp") > pl.col("timestamp").quantile(0.8)
        history = rs.ItemLists.from_frame(train := events.filter(~late))
        factors = rs.ALS(factors=DIMENSIONS, iterations=3).fit(history)
        pool = recommend(factors, history, history.user_ids, 180)
        pool = pool.where(pool.positions < rng.integers(20, 181, len(pool))[pool.users])
        words = (VOCABULARY ** rng.random(20 * users)).astype(int)
        spelled = ("w" + pl.Series(words).cast(pl.String)).reshape((users, 20)).arr.join(" ")
        texts = pl.DataFrame(
            {"item": np.arange(users), "text": spelled, "period": np.arange(users) % 2}
        )
        return cls(events, train, events.filter(late), items, history, factors, pool, texts)

    def write(self, folder: Path) -> None:
        for name in ("events", "train", "test", "items", "texts"):
            getattr(self, name).write_csv(folder / f"{name}.csv")
        self.pool.to_frame().write_parquet(folder / "pool.parquet")
        self.factors.embeddings.save(folder / "space.parquet")


def function_cases(inputs: Inputs):
    """Name, work, the floor's name, and the floor."""
    history, pool, space = inputs.history, inputs.pool, inputs.factors.embeddings
    frame, matrix, pools = pool.to_frame(), history.to_csr(), pool.to_csr()
    truth, slates = rs.ItemLists.from_frame(inputs.test), pool.head(10)
    past = ("histories × vectors", lambda: matrix @ space.vectors)
    ahead = ("pools × vectors", lambda: pools @ space.vectors)

    def group(table):
        return "polars group_by", lambda: table.group_by("user").agg("item")

    yield (
        "ItemLists.from_frame, events",
        lambda: rs.ItemLists.from_frame(inputs.train),
        *group(inputs.train),
    )
    yield "ItemLists.from_frame, pools", lambda: rs.ItemLists.from_frame(frame), *group(frame)
    table = np.resize(pool.items, (len(pool), 100)), np.resize(pool.values, (len(pool), 100))
    yield (
        "ItemLists.from_arrays",
        lambda: rs.ItemLists.from_arrays(*table),
        "a copy",
        lambda: np.copy(table),
    )
    yield "ItemLists.from_csr", lambda: rs.ItemLists.from_csr(matrix), "a copy", matrix.copy
    yield (
        "ItemLists.to_frame",
        pool.to_frame,
        "a gather",
        lambda: pool.item_ids.values.gather(pool.items),
    )
    many = space.vectors[slates.items]
    yield "Embeddings", lambda: rs.Embeddings(many), "a copy", many.copy
    yield "semantic_density", lambda: rs.semantic_density(many), "a sum", lambda: many.sum(0)
    yield "densities", lambda: rs.densities(history, space), *past

    def product():
        for start in range(0, len(pool), 256):
            inputs.factors.users[start : start + 256] @ inputs.factors.items.T

    users = history.user_ids
    yield (
        "ALS candidates",
        lambda: recommend(inputs.factors, history, users, 100),
        "dense product",
        product,
    )
    given = {"history": history, "items": inputs.items}
    methods = [method() for method in (rs.MMR, rs.MSD, rs.DPP, rs.SSD, rs.Cover, rs.Density)]
    for method in (*methods, rs.XQuAD(category="genres"), rs.Calibrated(category="genres")):
        yield type(method).__name__, lambda m=method: m.rerank(pool, space, **given), *ahead
    priced, rules = rs.Density(exposure=0.2), rs.Rules(max_per={"genres": 3})
    yield "Density, with exposure", lambda: priced.rerank(pool, space, **given), *ahead
    yield (
        "Density, with caps",
        lambda: rs.Density().rerank(pool, space, rules=rules, **given),
        *ahead,
    )
    yield "Density.explain", lambda: rs.Density().explain(pool, space, history=history), *ahead

    def fit_gain():
        return rs.LearnedGain.fit(pool, space, history=history, truth=truth)

    gain = fit_gain()
    yield "LearnedGain.fit", fit_gain, *ahead
    yield "MMR on the gain", lambda: rs.MMR().rerank(pool, space, gain=gain, **given), *ahead
    yield "density_features", lambda: rs.density_features(pool, space, history=history), *ahead
    scored = {"truth": truth, "history": history, "embeddings": space}
    yield "evaluate, all metrics", lambda: rs.evaluate({"mine": replace(slates)}, **scored), *past
    foreign = rs.Embeddings(space.vectors, space.ids)
    yield "interest_breadth", lambda: rs.interest_breadth(history, foreign), *past
    yield "breadth, with ALS's bias", lambda: rs.breadth(history, space), *past
    rows = pl.DataFrame({"user": slates.users, "vector": many})
    yield "group_density", lambda: rs.group_density(rows, ["user"]), "a copy", many.copy
    some = many[: len(pool)]
    for name, work in (
        ("compare_densities", lambda: rs.compare_densities(some[::2], some[1::2])),
        ("mean_angle", lambda: rs.mean_angle(some)),
        ("find_modes", lambda: rs.find_modes(some)),
    ):
        yield name, work, "a copy", some.copy

    def search(queries):
        return "FAISS, exact", lambda: faiss.knn(
            queries, space.vectors, 11, faiss.METRIC_INNER_PRODUCT
        )

    yield "diagnose", lambda: rs.diagnose(space), *search(space.vectors)
    yield "neighbours", lambda: rs.neighbours(space, item=space.ids[0]), *search(space.vectors[:1])
    vectors = np.random.default_rng(0).standard_normal((VOCABULARY, TEXT_DIMENSIONS), np.float32)
    words, texts = (
        rs.Words([f"w{word}" for word in range(VOCABULARY)], vectors),
        inputs.texts["text"],
    )
    split = ("polars tokens", lambda: texts.str.extract_all(r"\w+"))
    for encoder in (rs.SIF(words).fit(texts), rs.USIF(words).fit(texts)):
        yield f"{type(encoder).__name__}.transform", lambda e=encoder: e.transform(texts), *split
    yield "USIF.fit, learning words", lambda: rs.USIF().fit(texts), *split


def command_cases():
    """Name, command line, and the files that it reads. Later commands use earlier ones' output."""
    known = "--embeddings space.parquet --events train.csv"
    model = f"pool.parquet {known}"
    read = ["pool.parquet", "space.parquet", "train.csv"]
    for line, files in (
        (f"run --events events.csv --als-trials 1 {QUICK} --out run", ["events.csv"]),
        (f"tune {model} --truth test.csv {QUICK} --out tuned", [*read, "test.csv"]),
        ("report tuned", []),
        (f"rerank {model} --out slates.parquet", read),
        (f"rerank --tuned tuned {model} --out slates.parquet", read),
        (
            f"evaluate slates.parquet --truth test.csv {known}",
            ["slates.parquet", "test.csv", *read[1:]],
        ),
        (f"features {model} --out features.parquet", read),
        ("embed texts.csv --text text --out texts.parquet", ["texts.csv"]),
        ("neighbours texts.parquet --query w7", ["texts.parquet"]),
        ("breadth train.csv --embeddings space.parquet --out breadth.parquet", read[1:]),
        ("density train.csv --embeddings space.parquet --by user --out groups.parquet", read[1:]),
        ("diagnose space.parquet", ["space.parquet"]),
        ("drift texts.csv --text text --term w70 --by period", ["texts.csv"]),
    ):
        words = line.split()
        yield f"slatewise {words[0]}" + " --tuned" * (words[1] == "--tuned"), line, files
