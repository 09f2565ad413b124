"""Asks a small language model for products' brands, as input for `slatewise confidence`.

An answer is labelled right if it spells the catalogue's brand, ignoring case and punctuation.
Run, with the nli extra: python -m evaluation.quality.sample_answers DATA answers.csv
"""

import argparse
import re
from pathlib import Path

import polars as pl
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

MODEL, PROMPTS, SAMPLES = "google/flan-t5-small", 60, 5


def spelled(text: str) -> str:
    return re.sub(r"\W", "", text).lower()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    items = pl.read_ndjson(arguments.data / "amazon-office/items.jsonl")
    items = items.filter(pl.col("brand") != "", pl.col("title").str.len_chars().is_between(10, 60))
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForSeq2SeqLM.from_pretrained(MODEL)
    torch.manual_seed(0)
    rows = []
    for title, brand in items.sample(PROMPTS, seed=0).select("title", "brand").rows():
        prompt = f"{title}. What is the brand of this product?"
        made = model.generate(
            **tokenizer(prompt, return_tensors="pt"),
            do_sample=True,
            num_return_sequences=SAMPLES,
            max_new_tokens=8,
            output_logits=True,
            return_dict_in_generate=True,
        )
        steps = model.compute_transition_scores(made.sequences, made.logits, normalize_logits=True)
        for ids, logprobs in zip(made.sequences[:, 1:], steps, strict=True):
            real = ids != tokenizer.pad_token_id
            answer = tokenizer.decode(ids, skip_special_tokens=True)
            right = spelled(answer) == spelled(brand)
            rows.append((prompt, answer, float(logprobs[real].sum()), int(real.sum()), right))
    names = ["prompt", "answer", "logprob", "tokens", "label"]
    pl.DataFrame(rows, names, orient="row").write_csv(arguments.out)


if __name__ == "__main__":
    main()
