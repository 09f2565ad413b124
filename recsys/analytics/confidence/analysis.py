"""Confidence in a language model's answers, from the other answers sampled for their prompt."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, permutations
from typing import Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from recsys.analytics.confidence.answers import ConfidenceOptions, read_answers
from recsys.analytics.confidence.nli import NLI
from recsys.analytics.confidence.selective import calibration_error, risk_coverage, separation
from recsys.analytics.results import Analysis, table_of
from recsys.base.arrays import Doubles, Offsets
from recsys.base.errors import InputError
from recsys.base.progress import track
from recsys.io.tables.read import Source

Judge = Callable[[list[tuple[str, str]]], ArrayLike]

MAX_ANSWERS = 200
_PAIRS_A_CALL = 256
_ENTAILED = (1.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Confidence(Analysis):
    answers: pl.DataFrame
    """The table's rows, with their scores."""
    prompts: pl.DataFrame
    """Each prompt's entropy, and its answer of highest density."""
    quality: pl.DataFrame | None = None
    risk_coverage: pl.DataFrame | None = None

    long_tables: ClassVar[tuple[str, ...]] = ("answers",)


def confidence(answers: Source, **options: Any) -> Confidence:
    """Score a table of sampled answers; `options` are those of `ConfidenceOptions`.

    `nli` may also be a function from a list of (premise, hypothesis) to a row for each pair:
    the probabilities of entailment, neutral and contradiction.
    """
    settings = ConfidenceOptions(**options)
    table, keys = read_answers(answers, settings), ["prompt", "answer"]
    distinct = (
        table.group_by(keys, maintain_order=True)
        .agg(mean_logprob=(pl.col("logprob").cast(pl.Float64) / pl.col("tokens")).mean())
        .sort("prompt", "mean_logprob", "answer", descending=[False, True, False])
    )
    asked = distinct.group_by("prompt", maintain_order=True).all()
    sizes = asked["answer"].list.len().to_numpy().astype(np.int64)
    if sizes.max() > MAX_ANSWERS:
        raise InputError(
            f"a prompt has {sizes.max():,} different answers; the limit is {MAX_ANSWERS}, "
            "because every pair of them is judged"
        )
    judge = settings.nli if callable(settings.nli) else NLI(settings.nli)
    ends = np.cumsum(sizes * (sizes - 1))
    verdicts = _judged(judge, _pairs(asked, settings.with_prompt), int(ends[-1]))
    scores = map(score_prompt, asked["mean_logprob"].to_list(), np.split(verdicts, ends[:-1]))
    density, meaning, entropy = zip(*scores, strict=True)
    distinct = distinct.with_columns(
        probability=pl.col("mean_logprob").exp().clip(upper_bound=1),
        semantic_density=np.concatenate(density),
        meaning=np.concatenate(meaning) + 1,
        semantic_entropy=np.repeat(entropy, sizes),
    )
    scored = table.join(distinct.drop("mean_logprob"), on=keys, maintain_order="left")
    prompts = scored.group_by("prompt", maintain_order=True).agg(
        pl.col("answer").sort_by("semantic_density", "probability", "answer").last(),
        pl.col("semantic_density").max(),
        pl.col("semantic_entropy").first(),
        samples=pl.len(),
        meanings=pl.col("meaning").max(),
    )
    figures: dict[str, Any] = {"rows": len(table), "pairs": int(ends[-1])}
    findings = [
        f"Prompts: {len(asked):,}. Answers: {len(table):,}, of which {len(distinct):,} differ."
    ]
    if lone := (prompts["samples"] == 1).sum():
        findings.append(
            f"Prompts with one sample, whose density of 1 and entropy of 0 say nothing: {lone:,}."
        )
    if "label" not in scored or not scored["label"].count():
        return Confidence(figures=figures, findings=findings, answers=scored, prompts=prompts)
    labelled = scored.drop_nulls("label")
    quality, correct = _quality(labelled), labelled["label"].to_numpy()
    figures |= {"labelled": len(correct), "accuracy": float(correct.mean())}
    findings.append(f"Labelled: {len(correct):,}, of which {correct.mean():.1%} are right.")
    if correct.all() or not correct.any():
        findings.append("AUROC and AUPR need both right and wrong answers.")
    return Confidence(
        figures=figures | quality.drop("score").row(0, named=True),
        findings=findings,
        answers=scored,
        prompts=prompts,
        quality=quality,
        risk_coverage=risk_coverage(labelled["semantic_density"].to_numpy(), correct),
    )


def score_prompt(mean_logprobs: list[float], verdicts: Doubles) -> tuple[Doubles, Offsets, float]:
    """Each answer's density and meaning, and their entropy. The likeliest answer comes first.

    Qiu and Miikkulainen (2024): density is Σ pᵢKᵢ / Σ pᵢ, with K = 1 − P(contradiction) −
    P(neutral)/2 averaged over both directions. Kuhn, Gal and Farquhar (2023): entropy is over
    classes of answers that entail each other. `verdicts` has a row for each ordered pair.
    """
    size = len(mean_logprobs)
    p = np.exp(np.subtract(mean_logprobs, mean_logprobs[0]))
    p /= p.sum()
    table = np.tile(_ENTAILED, (size, size, 1))
    table[~np.eye(size, dtype=np.bool_)] = verdicts
    kernel, entails = 1 - table[..., 2] - table[..., 1] / 2, table.argmax(axis=2) == 0
    meaning = np.full(size, -1)
    for answer in range(size):
        if meaning[answer] < 0:
            meaning[(meaning < 0) & entails[answer] & entails[:, answer]] = meaning.max() + 1
    shares = np.bincount(meaning, p)
    shares = shares[shares > 0] / shares.sum()
    # Rounded, so that equal densities tie whatever the order of their sums.
    density = ((kernel + kernel.T) / 2 @ p).round(12).clip(0, 1)
    return density, meaning, abs(float(shares @ np.log(shares)))


def _pairs(asked: pl.DataFrame, with_prompt: bool) -> Iterator[tuple[str, str]]:
    for prompt, answers in asked.select("prompt", "answer").iter_rows():
        yield from permutations([f"{prompt} {one}" if with_prompt else one for one in answers], 2)


def _judged(judge: Judge, pairs: Iterator[tuple[str, str]], count: int) -> Doubles:
    verdicts = np.empty((count, 3))
    for start in track(range(0, count, _PAIRS_A_CALL), f"Judging {count:,} pairs of answers"):
        batch = list(islice(pairs, _PAIRS_A_CALL))
        found = np.asarray(judge(batch), np.float64)
        if (
            found.shape != (len(batch), 3)
            or not np.all(found >= 0)
            or not np.allclose(found.sum(axis=1), 1, atol=0.02)
        ):
            raise InputError(
                "nli must return, for each pair, three probabilities that add up to 1: "
                "entailment, neutral and contradiction"
            )
        verdicts[start : start + len(batch)] = found
    return verdicts


def _quality(labelled: pl.DataFrame) -> pl.DataFrame:
    correct, rows = labelled["label"].to_numpy(), []
    for name in ("semantic_density", "semantic_entropy", "probability"):
        scores, doubt = labelled[name].to_numpy(), name == "semantic_entropy"
        row: dict[str, Any] = {"score": name, **separation(-scores if doubt else scores, correct)}
        rows.append(row | {"ece": np.nan if doubt else calibration_error(scores, correct)})
    return table_of(rows)
