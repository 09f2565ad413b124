"""The space that a stage diversifies in, and those that it is also measured in."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from recsys.analytics.diagnosis.remedies import centre
from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.candidates.als import ALS
from recsys.candidates.taste import fit_taste
from recsys.data.items.blend import Blend
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.density.bias import Bias
from recsys.experiment.config import SpaceOptions
from recsys.experiment.pipeline.content import Content
from recsys.experiment.pipeline.facets import (
    balanced_weights,
    category_space,
    narrowed,
    reflects_interests,
)

_FITTED = ("taste", "als")


@dataclass(frozen=True, eq=False)
class Spaces:
    """Each spans the whole catalogue, and begins with the history's items."""

    main: Embeddings
    others: Mapping[str, Embeddings]
    """Each facet of a blend, and the spaces that are measured but not diversified in."""
    weights: Mapping[str, float]
    """Each facet's share of the cosine in `main`, the leading facet first."""
    blend: Blend
    """What is added to the leading facet."""
    bias: Bias
    """What takes a user's own influence on the vectors out of their history's density."""

    @classmethod
    def fit(
        cls,
        content: Content,
        history: ItemLists | None,
        options: SpaceOptions,
        *,
        als: Embeddings | None = None,
        candidates: ItemLists | None = None,
        weights: Mapping[str, float] | None = None,
        seed: int = 0,
    ) -> Self:
        """A later stage passes the first one's `weights`. `als` has the raw factors, if fitted."""
        lists = candidates if history is None else history
        assert lists is not None
        items = content.items(lists.item_ids)
        items = items if candidates is None else items.union(candidates.ids_in_use)
        found = {} if als is None else {"als": als}
        if content.vectors is not None:
            found["text"] = content.vectors
        if options.category is not None and content.catalogue is not None:
            found["categories"] = category_space(content.catalogue.labels(options.category))
        names = list(weights) if weights else _facets(found, history, options)
        if {"taste", "als"} & set(names):
            if history is None:
                raise InputError("there are no item vectors: give --embeddings, --text or --events")
            if "taste" in names:
                found["taste"] = fit_taste(history, seed)
            elif als is None:
                found["als"] = ALS.model_validate({}).fit(history, seed).embeddings
        found = {name: space.for_items(items) for name, space in found.items()}
        facets = {name: found[name] for name in names}
        if options.text and "text" in names[1:]:
            facets["text"] = narrowed(facets["text"])
        weights = weights or _weights(facets, lists, options.text_weight)
        leading = facets.pop(names[0])
        blend = Blend(facets, {name: weights[name] for name in facets})
        main = blend.onto(leading)
        if len(names) == 1:
            del found[names[0]]
        main, bias = centre(main) if options.centre else main, Bias()
        if history is not None and leading.provenance.encoder in _FITTED:
            bias = Bias.fit(history, main, leading.dimensions if facets else None)
        return cls(main, found, weights, blend, bias)


def gain_spaces(others: Mapping[str, Embeddings]) -> dict[str, Embeddings]:
    """Those that tell the learned gain something which the main space does not."""
    return {name: space for name, space in others.items() if name in ("als", "text")}


def _facets(
    found: Mapping[str, Embeddings], history: ItemLists | None, options: SpaceOptions
) -> list[str]:
    if options.space not in (None, "blend"):
        return [str(options.space)]
    categories = ["categories"] if "categories" in found else []
    if "text" not in found:
        return categories if history is None and categories else ["taste", *categories]
    if history is None or (options.embeddings is not None and options.space is None):
        return ["text", *categories]
    asked = options.space == "blend" or options.text_weight is not None
    if asked or reflects_interests(found["text"], history):
        return ["taste", *categories, "text"]
    log.warning(
        "The text is not diversified in, as one user's items are no more alike in it than any "
        "others. --space blend includes it."
    )
    return ["taste", *categories]


def _weights(
    facets: Mapping[str, Embeddings], lists: ItemLists, text_weight: float | None
) -> dict[str, float]:
    if text_weight is None or "text" not in facets or len(facets) == 1:
        return balanced_weights(facets, lists)
    rest = balanced_weights({name: facets[name] for name in facets if name != "text"}, lists)
    return {
        name: (1 - text_weight) * rest[name] if name in rest else text_weight for name in facets
    }
