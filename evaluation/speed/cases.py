"""What `everything` times, and on what."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import faiss
import numpy as np
import polars as pl
import pyversity
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

import recsys as rs
from evaluation.speed.workloads import recommend, with_text_ids
from recsys.data.log.synthetic import generate
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.tuned.state import TunedState

FACTORS, TEXT_DIMENSIONS, VOCABULARY = 50, 300, 30_000
QUICK = "--trials 22 --quiet"


class Shape(NamedTuple):
    events_per_user: int
    items_per_user: float
    dimensions: int


SHAPES = {
    "usual": Shape(25, 0.2, FACTORS),
    "long": Shape(500, 50, FACTORS),
    "wide": Shape(25, 5, 1_536),
}


@dataclass(frozen=True)
class Inputs:
    events: pl.DataFrame
    train: pl.DataFrame
    test: pl.DataFrame
    items: pl.DataFrame
    history: rs.ItemLists
    factors: object
    space: rs.Embeddings
    pool: rs.ItemLists
    texts: pl.DataFrame
    """A text of 20 words for each user, with Zipf's law, in one of two periods."""

    @classmethod
    def generate(cls, users: int, shape: Shape) -> "Inputs":
        rng = np.random.default_rng(0)
        catalogue = max(500, int(users * shape.items_per_user))
        events, items = generate(users, catalogue, shape.events_per_user * users)
        items = items.with_columns(
            brand=pl.format("b{}", pl.col("item") * 7 % 41),
            supplier=pl.when(pl.col("item") % 6 == 0)
            .then(pl.lit("small"))
            .otherwise(pl.lit("big")),
            margin=rng.lognormal(0, 1, catalogue),
        )
        events, items = map(with_text_ids, (events, items))
        late = pl.col("timestamp") > pl.col("timestamp").quantile(0.8)
        history = rs.ItemLists.from_frame(train := events.filter(~late))
        factors = rs.ALS(factors=FACTORS, iterations=3).fit(history)
        space = factors.embeddings
        if shape.dimensions != FACTORS:
            widen = rng.standard_normal((FACTORS, shape.dimensions), np.float32)
            space = rs.Embeddings(space.vectors @ widen, space.ids)
        pool = recommend(factors, history, history.key_ids, 180)
        pool = pool.where(pool.positions < rng.integers(20, 181, len(pool))[pool.users])
        words = (VOCABULARY ** rng.random(20 * users)).astype(int)
        spelled = ("w" + pl.Series(words).cast(pl.String)).reshape((users, 20)).arr.join(" ")
        texts = pl.DataFrame(
            {"item": np.arange(users), "text": spelled, "period": np.arange(users) % 2}
        )
        return cls(events, train, events.filter(late), items, history, factors, space, pool, texts)

    @cached_property
    def truth(self) -> rs.ItemLists:
        return rs.ItemLists.from_frame(self.test)

    @cached_property
    def many_vectors(self) -> np.ndarray:
        """Ten for each user."""
        return self.space.vectors[self.pool.head(10).items]

    def write(self, folder: Path) -> None:
        for name in ("events", "train", "test", "items", "texts"):
            getattr(self, name).write_csv(folder / f"{name}.csv")
        self.pool.to_frame().write_parquet(folder / "pool.parquet")
        self.space.save(folder / "space.parquet")


def function_cases(inputs: Inputs, folder: Path):
    """Name, work, the floor's name, and the floor. `folder` holds the inputs as files."""
    for cases in (_data, _reranking, _scoring, _groups, _text):
        for name, work, floor in cases(inputs, folder):
            yield name, work, *floor


def _product(name, lists, space):
    return f"{name} × vectors", partial(lists.to_csr().dot, space.vectors)


def _copy(array):
    return "a copy", array.copy


def _data(inputs, folder):
    history, pool, factors = inputs.history, inputs.pool, inputs.factors
    for name, frame in (("events", inputs.train), ("pools", pool.to_frame())):
        grouping = "polars group_by", lambda frame=frame: frame.group_by("user").agg("item")
        yield f"ItemLists.from_frame, {name}", partial(rs.ItemLists.from_frame, frame), grouping
    table = [np.resize(column, (len(pool), 100)) for column in (pool.items, pool.values)]
    copies = "a copy", lambda: [column.copy() for column in table]
    yield "ItemLists.from_arrays", lambda: rs.ItemLists.from_arrays(*table), copies
    matrix = history.to_csr()
    yield "ItemLists.from_csr", lambda: rs.ItemLists.from_csr(matrix), _copy(matrix)
    gather = "a gather", lambda: pool.item_ids.values.gather(pool.items)
    yield "ItemLists.to_frame", pool.to_frame, gather
    many = inputs.many_vectors
    yield "Embeddings", lambda: rs.Embeddings(many), _copy(many)
    stored = folder / "space.parquet"
    yield "Embeddings.load", lambda: rs.Embeddings.load(stored), _reading(stored)

    def implicit():
        with threadpool_limits(1, "blas"):
            AlternatingLeastSquares(FACTORS, iterations=3).fit(matrix, show_progress=False)

    def product():
        for start in range(0, len(pool), 256):
            factors.users[start : start + 256] @ factors.items.T

    als = rs.ALS(factors=FACTORS, iterations=3)
    yield "ALS.fit", lambda: als.fit(history), ("implicit", implicit)
    retrieve = partial(recommend, factors, history, history.key_ids, 100)
    yield "ALS candidates", retrieve, ("dense product", product)


def _reading(file):
    return "polars read", partial(pl.read_parquet, file)


class _Own(rs.Reranker):
    def order(self, vectors, gain, k):
        return np.arange(k)


def _reranking(inputs, folder):
    history, pool, space = inputs.history, inputs.pool, inputs.space
    floor, given = _product("pools", pool, space), {"history": history, "items": inputs.items}

    def rerank(method, **more):
        return partial(method.rerank, pool, space, **given, **more)

    methods = [method() for method in (rs.MMR, rs.MSD, rs.DPP, rs.SSD, rs.Cover, rs.Density)]
    for method in (*methods, rs.XQuAD(category="genres"), rs.Calibrated(category="genres")):
        yield type(method).__name__, rerank(method), floor
    yield "Reranker, keeping the order", rerank(_Own()), floor
    yield "Density, with exposure", rerank(priced := rs.Density(exposure=0.2)), floor
    yield "Density, with caps", rerank(rs.Density(), rules=rs.Rules(max_per={"genres": 3})), floor
    rules = rs.Rules(
        max_per={"genres": 3},
        at_least=["supplier=small:2"],
        apart={"brand": 2},
        exposure_share=["supplier=small:0.25"],
        value="margin",
    )
    yield "Density, with every rule", rerank(rs.Density(), rules=rules), floor
    yield "Density, a second page", rerank(rs.Density(), shown=pool.head(10)), floor
    asked = pool.to_frame().with_columns(request=pl.format("r{}", "user"))
    yield (
        "Density, from a frame of requests",
        partial(rs.Density().rerank, asked, space, **given),
        floor,
    )
    yield "Density.explain", partial(rs.Density().explain, pool, space, history=history), floor
    fit_gain = partial(rs.LearnedGain.fit, pool, space, history=history, truth=inputs.truth)
    yield "LearnedGain.fit", fit_gain, floor
    yield "MMR on the gain", rerank(rs.MMR(), gain=(gain := fit_gain())), floor
    yield "density_features", partial(rs.density_features, pool, space, history=history), floor

    some = pool.sample(max(1, len(pool) // 100), seed=0)
    lists = some.to_frame().group_by("user", maintain_order=True).agg("item", "score").rows()
    liked = dict(history.among(some.key_ids).to_frame().group_by("user").agg("item").rows())
    tuned = rs.Tuned(
        TunedState.fit(priced, gain, gain.apply(PreparedBatch.prepare(pool, space, 10, history)))
    )
    vectors = np.split(space.vectors[some.items], some.offsets[1:-1])
    arrays = list(zip(vectors, np.split(some.values, some.offsets[1:-1]), strict=True))
    peer = "pyversity", lambda: [pyversity.diversify(*one, 10, "msd", 0.3) for one in arrays]

    def serve():
        for user, items, scores in lists:
            tuned.rerank_one(items, scores, space, liked[user])

    yield (
        "diversify, 1% of the users",
        lambda: [rs.diversify(*one, 10, "msd") for one in arrays],
        peer,
    )
    yield "Tuned.rerank_one, 1% of the users", serve, peer


def _scoring(inputs, folder):
    history, space, slates = inputs.history, inputs.space, inputs.pool.head(10)
    floor = _product("histories", history, space)
    scored = {"truth": inputs.truth, "history": history, "embeddings": space}
    yield "evaluate, all metrics", lambda: rs.evaluate({"mine": replace(slates)}, **scored), floor
    yield "densities", lambda: rs.densities(history, space), floor
    foreign = rs.Embeddings(space.vectors, space.ids)
    yield "interest_breadth", lambda: rs.interest_breadth(history, foreign), floor
    yield "breadth, given vectors", lambda: rs.breadth(history, foreign), floor
    yield "breadth", lambda: rs.breadth(history), floor
    yield "taste_space", lambda: rs.taste_space(history), floor

    def search(queries):
        nearest = partial(faiss.knn, queries, space.vectors, 11, faiss.METRIC_INNER_PRODUCT)
        return "FAISS, exact", nearest

    yield "diagnose", lambda: rs.diagnose(space), search(space.vectors)
    yield "neighbours", lambda: rs.neighbours(space, item=space.ids[0]), search(space.vectors[:1])
    yield "centre", lambda: rs.centre(space), _copy(space.vectors)


def _groups(inputs, folder):
    many, groups = inputs.many_vectors, inputs.pool.head(10).users
    yield "semantic_density", lambda: rs.semantic_density(many), ("a sum", lambda: many.sum(0))
    rows = pl.DataFrame({"user": groups, "vector": many})
    yield "group_density", lambda: rs.group_density(rows, ["user"]), _copy(many)
    yield "DensityStream.add", lambda: rs.DensityStream().add(groups, many), _copy(many)
    some = many[: len(inputs.pool)]
    old, new = rs.Embeddings(some), rs.Embeddings(some[:, ::-1] + 0.05)
    for name, work in (
        ("compare_densities", lambda: rs.compare_densities(some[::2], some[1::2])),
        ("mean_angle", lambda: rs.mean_angle(some)),
        ("find_modes", lambda: rs.find_modes(some)),
        ("Bridge.fit", lambda: rs.Bridge.fit(groups[: len(some)], old, new)),
    ):
        yield name, work, _copy(some)
    measured = np.random.default_rng(0).random((2, len(some)))
    threshold = partial(rs.find_threshold, measured[0], measured[0] < measured[1])
    yield "find_threshold", threshold, ("a sort", partial(np.argsort, measured[0]))


def _text(inputs, folder):
    vectors = np.random.default_rng(0).standard_normal((VOCABULARY, TEXT_DIMENSIONS), np.float32)
    words = rs.Words([f"w{word}" for word in range(VOCABULARY)], vectors)
    texts = inputs.texts["text"]
    floor = "polars tokens", lambda: texts.str.extract_all(r"\w+")
    for encoder in (rs.SIF(words).fit(texts), rs.USIF(words).fit(texts)):
        yield f"{type(encoder).__name__}.transform", partial(encoder.transform, texts), floor
    yield "USIF.fit, learning words", lambda: rs.USIF().fit(texts), floor
    yield "drift", partial(rs.drift, inputs.texts, text="text", term="w70", by="period"), floor
    answers = inputs.texts.select(
        prompt=(pl.col("item") // 5).cast(pl.String), answer="text", logprob=-9.0, tokens=20
    )

    def judge(pairs):
        return np.full((len(pairs), 3), 1 / 3)

    yield "confidence, less its model", partial(rs.confidence, answers, nli=judge), floor


def command_cases():
    """Name, command line, and the files that it reads. Later commands use earlier ones' output."""
    known = "--embeddings space.parquet --events train.csv"
    model = f"pool.parquet {known}"
    read = ["pool.parquet", "space.parquet", "train.csv"]
    for line, files in (
        (f"run --events events.csv --items items.csv {QUICK} --out run", ["events.csv"]),
        ("choose run --trial 2 --out chosen", ["events.csv"]),
        ("show run --user u7", []),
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
