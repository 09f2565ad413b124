"""What all re-rankers share: validated fields, the item terms, and one call for all lists."""

import inspect
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from pydantic import Field

from recsys.base.arrays import Doubles, offsets_of
from recsys.base.errors import InputError
from recsys.base.settings import Settings, Share
from recsys.data.items.catalogue import Catalogue
from recsys.data.lists import ItemLists
from recsys.data.options import Repeats
from recsys.io.embedding_files import Vectors
from recsys.io.loading.lists import Lists
from recsys.io.loading.options import EventOptions
from recsys.io.tables.read import Source
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.blocks import apply_on
from recsys.rerank.constraints.rules import Rules
from recsys.rerank.explanation import explanation
from recsys.rerank.gain.learned import LearnedGain
from recsys.rerank.outcome import notify_of_rules, refuse_if_empty
from recsys.rerank.terms.bonus import ItemBonus
from recsys.rerank.terms.fitting import TERMS, Chooser, with_prices, with_terms
from recsys.rerank.terms.value import usual_value

_DEFAULT_VALUE_WEIGHT = 0.25


@dataclass(frozen=True)
class Tunable:
    """Marks a field for the tuner, as in `Annotated[float, Tunable(0, 2)]`."""

    low: float
    high: float
    curve: Literal["even", "square", "odds"] = "even"
    """Search evenly, finely near `low`, or evenly in log(x / (1 − x)), which suits a weight."""
    start: float | None = None
    """Where the search begins, if not at the field's default."""


class Method(Settings):
    diversity: Annotated[Share, Tunable(0.002, 0.98, "odds")] = 0.3
    """0 gives the top k by gain, and 1 ignores gain."""
    novelty: Annotated[float, Field(ge=0), Tunable(0, 1.5, "square", start=0.03)] = 0
    """The weight of an item's surprise: 0 if everyone likes it, and 1 if one user does."""
    exposure: Annotated[float, Field(ge=0), Tunable(0, 1.5, "square", start=0.12)] = 0
    """The weight of an item's price: 1 if nobody is shown it, and falling as more users are."""
    versatility: Annotated[float, Field(ge=0), Tunable(0, 1.5, "square", start=0.12)] = 0
    """The weight of an item's number of categories: 0 for one, and 1 for the most that any has."""
    value: Annotated[float | None, Field(ge=0), Tunable(0, 3, "square", start=0.25)] = None
    """The weight of an item's expected value: the chance of a hit, times its value over the
    median value. By default 0.25 where the rules name a column of values."""

    # Pydantic models iterate over their fields, so one re-ranker would pass for a list of several.
    __iter__ = None  # type: ignore[assignment]

    def rerank(
        self,
        candidates: Lists,
        embeddings: Vectors,
        k: int = 10,
        *,
        history: Lists | None = None,
        items: Source | Catalogue | None = None,
        rules: Rules | None = None,
        gain: LearnedGain | None = None,
        shown: Lists | None = None,
        repeats: Repeats = "auto",
        scheduler: Any = None,
    ) -> ItemLists:
        """A slate of min(k, available) items for every list, with the model's scores.

        What a user has in `history` is left out, unless `repeats` is "allow". `items` holds the
        columns that rules and categories name. `shown` holds earlier pages. Rules that cannot be
        met raise a warning; `explain` lists them. `scheduler` is a Dask client, or a scheduler's
        address, to do the work on.
        """
        batch = self._prepare(candidates, embeddings, k, history, items, rules, shown, repeats)
        return self.deliver(batch if gain is None else gain.apply(batch), scheduler)

    def explain(
        self,
        candidates: Lists,
        embeddings: Vectors,
        k: int = 10,
        *,
        history: Lists | None = None,
        items: Source | Catalogue | None = None,
        rules: Rules | None = None,
        gain: LearnedGain | None = None,
        shown: Lists | None = None,
        repeats: Repeats = "auto",
    ) -> pl.DataFrame:
        """`rerank`'s slates as a table, with the reasons for each slot."""
        batch = self._prepare(candidates, embeddings, k, history, items, rules, shown, repeats)
        weighed = batch if gain is None else gain.apply(batch)
        return explanation(batch, self.deliver(weighed), weighed)

    def _prepare(
        self,
        candidates: Lists,
        embeddings: Vectors,
        k: int,
        history: Lists | None,
        items: Source | Catalogue | None,
        rules: Rules | None,
        shown: Lists | None,
        repeats: Repeats,
    ) -> PreparedBatch:
        if shown is not None:
            rules = (rules or Rules()).merged(Rules(shown=shown))
        batch = PreparedBatch.prepare(
            *(candidates, embeddings, k, history),
            items=items,
            columns=self.columns(),
            find_category="versatility" in self._weights(),
            rules=rules,
            reading=EventOptions(repeats=repeats),
        )
        refuse_if_empty(batch)
        return batch

    def deliver(self, batch: PreparedBatch, scheduler: Any = None) -> ItemLists:
        """The slates, with a notice for each rule that could not be met."""
        if self.value and self._is_term("value") and batch.item_values is None:
            raise InputError(
                "the weight `value` needs a column of the items: give --value, or Rules(value=...)"
            )
        slates = self.apply(batch) if scheduler is None else apply_on(scheduler, self, batch)
        notify_of_rules(batch, slates)
        return slates

    def apply(self, batch: PreparedBatch, bonus: ItemBonus | None = None) -> ItemLists:
        """`bonus` is the whole job's, where the batch is a part of it and does not know it."""
        bonus = bonus or self.item_bonus(batch)
        chosen = self.chooser(batch, bonus)(batch.priced(bonus.prices if bonus else {}))
        if chosen.min(initial=0) >= 0:
            return batch.candidates.gather(chosen.ravel(), np.arange(len(chosen) + 1) * batch.k)
        filled = chosen >= 0
        return batch.candidates.gather(chosen[filled], offsets_of(filled.sum(axis=1)))

    @abstractmethod
    def chooser(self, batch: PreparedBatch, bonus: ItemBonus | None) -> Chooser:
        """The batch's slates under the bonus's terms, for any further prices."""

    def columns(self) -> Sequence[str]:
        """The columns of the items table that the method needs."""
        return ()

    def uses_norms(self) -> bool:
        """Whether it looks at what is usual among histories and pools."""
        return False

    def needs_fitting(self, batch: PreparedBatch) -> bool:
        """Whether a slate depends on other lists in a way that the batch does not know yet."""
        norms = self.uses_norms() and batch.known_norms is None
        terms = batch.known_bonus is None and bool(self._weights())
        return norms or terms or _lacks_prices(batch, batch.known_bonus)

    def fitted(self, sample: PreparedBatch, histories: ItemLists | None = None) -> PreparedBatch:
        """The batch with its norms and bonus known, so that `with_lists` gives the job's others.

        `histories` are a sample of the whole log's, if the batch has only its own lists'.
        """
        norms = (sample if histories is None else replace(sample, history=histories)).norms
        sample = replace(sample, known_norms=norms, known_stats=sample.stats)
        return replace(sample, known_bonus=self.item_bonus(sample))

    def item_bonus(self, batch: PreparedBatch) -> ItemBonus | None:
        """The terms and prices that depend on all the lists, and so are stored when tuned."""
        bonus = batch.known_bonus
        fresh, bonus = bonus is None, bonus or ItemBonus()
        if bonus.usual_value is None and batch.item_values is not None:
            assert batch.catalogue is not None and batch.rules is not None and batch.rules.value
            values = batch.catalogue.numbers(batch.rules.value, batch.catalogue.ids)
            bonus = replace(bonus, usual_value=usual_value(np.nan_to_num(values)))
        if fresh and (weights := self._weights()):
            bonus = with_terms(bonus, weights, self.chooser, batch)
        if _lacks_prices(batch, bonus):
            bonus = with_prices(bonus, self.chooser, batch)
        return bonus if len(bonus.ids) or bonus.prices or bonus.usual_value else None

    def hit_values(self, batch: PreparedBatch, bonus: ItemBonus) -> Doubles | None:
        """The value term of each of the candidates' item ids, for a chance of 1."""
        weight = _DEFAULT_VALUE_WEIGHT if self.value is None else self.value
        if batch.item_values is None or not (self._is_term("value") and weight):
            return None
        return (1 - self.diversity) * weight * batch.item_values / (bonus.usual_value or 1)

    def _weights(self) -> dict[str, float]:
        own = {name: getattr(self, name) for name in TERMS if self._is_term(name)}
        return {name: (1 - self.diversity) * weight for name, weight in own.items() if weight}

    @classmethod
    @cache
    def _is_term(cls, name: str) -> bool:
        """A user's own re-ranker that declares a field of this name keeps it for its own use."""
        below = cls.__mro__[: cls.__mro__.index(Method)]
        return not any(name in inspect.get_annotations(kind) for kind in below)


def _lacks_prices(batch: PreparedBatch, bonus: ItemBonus | None) -> bool:
    shares = batch.rules.shares if batch.rules else ()
    return any(bonus is None or rule.key not in bonus.prices for rule in shares)
