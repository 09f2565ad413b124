"""A natural language inference model; the one place where torch and transformers enter."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from recsys.base.arrays import Doubles
from recsys.base.errors import InputError
from recsys.base.extras import import_extra
from recsys.text.words.sources import is_hub_name

DEFAULT_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
_BATCH, _USUAL_TOKENS = 32, 512


class NLI:
    """A sequence classifier, by its Hugging Face name or its folder."""

    def __init__(self, model: str | os.PathLike[str] = DEFAULT_MODEL) -> None:
        name, folder = os.fspath(model), Path(model).expanduser()
        if folder.is_dir():
            name = str(folder)
        elif not (isinstance(model, str) and is_hub_name(name)):
            raise InputError(
                f"{name} is neither a folder nor a model's name such as {DEFAULT_MODEL}"
            )
        self._torch, library = (
            import_extra(module, "nli", "an NLI model") for module in ("torch", "transformers")
        )
        try:
            config = library.AutoConfig.from_pretrained(name, trust_remote_code=False)
            self._order = label_order(config.id2label)
            # The answer comes last, so a long text must lose the start of its prompt.
            self._tokenizer = library.AutoTokenizer.from_pretrained(
                name, truncation_side="left", trust_remote_code=False
            )
            self._model = library.AutoModelForSequenceClassification.from_pretrained(
                name, trust_remote_code=False
            ).eval()
        except Exception as error:  # The hub, the tokenizer and the weights share no error class.
            reason = str(error).strip().partition("\n")[0]
            raise InputError(f"the NLI model {name} cannot be used: {reason}") from None

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> Doubles:
        """P(entailment), P(neutral) and P(contradiction) for each premise and hypothesis."""
        found = np.empty((len(pairs), 3))
        by_length = np.argsort([len(first) + len(second) for first, second in pairs], kind="stable")
        for start in range(0, len(pairs), _BATCH):
            rows = by_length[start : start + _BATCH]
            inputs = self._tokenizer(
                [pairs[row][0] for row in rows],
                [pairs[row][1] for row in rows],
                padding=True,
                truncation=True,
                max_length=min(self._tokenizer.model_max_length, _USUAL_TOKENS),
                return_tensors="pt",
            )
            with self._torch.inference_mode():
                logits = self._model(**inputs).logits
            found[rows] = logits.float().softmax(-1).numpy()[:, self._order]
        return found


def label_order(labels: Mapping[int, str]) -> list[int]:
    """Where entailment, neutral and contradiction stand among a model's outputs."""
    places = {str(name).lower()[:6]: int(at) for at, name in labels.items()}
    if len(labels) != 3 or set(places) != {"entail", "neutra", "contra"}:
        raise InputError(
            "id2label in its config.json must name entailment, neutral and contradiction, "
            f"not {', '.join(map(str, list(labels.values())[:6]))}"
        )
    return [places["entail"], places["neutra"], places["contra"]]
