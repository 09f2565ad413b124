"""Reading a table of sampled answers."""

from typing import Any

import polars as pl

from recsys.analytics.columns import as_truth
from recsys.analytics.confidence.nli import DEFAULT_MODEL
from recsys.base.errors import InputError
from recsys.base.settings import Settings
from recsys.io.tables.columns import Column, spellings
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.read import Source, read_table

_COLUMNS = (
    Column("prompt", "text", spellings("question query input prompt_text prompt_id")),
    Column("answer", "text", spellings("response completion generation output text")),
    Column(
        "logprob", "number", spellings("logprobs log_probability log_likelihood sum_logprob logp")
    ),
    Column(
        "tokens", "number", spellings("n_tokens num_tokens token_count completion_tokens length")
    ),
    Column("label", "text", spellings("correct is_correct"), required=False),
)


class _Questions(Settings):
    nli: Any = DEFAULT_MODEL
    """The NLI model's Hugging Face name or folder."""
    with_prompt: bool = True
    """Put the prompt before each answer when two are compared."""
    prompt_column: str | None = None
    """The column of prompts."""
    answer_column: str | None = None
    """The column of sampled answers."""
    logprob_column: str | None = None
    """The column of natural log-probabilities, each summed over an answer's tokens."""
    tokens_column: str | None = None
    """The column of answers' token counts."""
    label_column: str | None = None
    """The column that says which answers are right, or 'none' to ignore it."""


class ConfidenceOptions(ReadOptions, _Questions):
    pass


def read_answers(source: Source, options: ConfidenceOptions) -> pl.DataFrame:
    """`prompt`, `answer`, `logprob`, `tokens` and perhaps `label`, in the table's order."""
    read = read_table(source, _COLUMNS, options)
    if read.frame.is_empty():
        raise InputError(f"{read.name} has no answers")
    table, logprob, tokens = read.frame, pl.col("logprob"), pl.col("tokens")
    rules = {
        "prompt": (pl.col("prompt").is_not_null(), "a prompt"),
        # Rounding can put a certain answer's log-probability a little above 0.
        "logprob": (logprob.is_finite() & (logprob <= 1e-4), "a log-probability, of 0 or less"),
        "tokens": (tokens.is_between(1, 1e9) & (tokens % 1 == 0), "a whole number from 1"),
    }
    if "label" in table:
        truth, readable = as_truth(table["label"])
        rules["label"] = pl.lit(readable), "true, false, 1, 0 or nothing"
    for name, (rule, expected) in rules.items():
        if len(bad := table.select(~rule.fill_null(False)).to_series().arg_true()):
            value = table[name][bad[0]]
            raise InputError(
                f"{read.name}: data row {bad[0] + 1}, column {read.headers[name]!r}: expected "
                f"{expected}, not {'an empty cell' if value is None else repr(value)}"
            )
    if "label" in table:
        table = table.with_columns(label=truth)
    return table.with_columns(pl.col("answer").fill_null(""), tokens.cast(pl.Int64))
