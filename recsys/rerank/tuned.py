"""A tuned re-ranker, with all that it needs to treat one user as it treats a batch."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from recsys.data.embedding_files import Vectors
from recsys.data.formats import read_stamped, stamped, to_json
from recsys.data.lists import ItemLists
from recsys.data.loading import Lists
from recsys.data.provenance import Provenance
from recsys.data.tables.write import whole_file
from recsys.density.shrinkage import Population
from recsys.rerank.base import Reranker
from recsys.rerank.registry import find_method
from recsys.rerank.request import Request

TUNED_FILE = "tuned.json"


@dataclass(frozen=True, eq=False)
class Tuned:
    method: str
    reranker: Reranker
    k: int
    provenance: Provenance
    population: Population | None

    @classmethod
    def fit(cls, method: str, reranker: Reranker, request: Request) -> Self:
        return cls(method, reranker, request.k, request.space.provenance, request.population)

    def rerank(
        self,
        candidates: Lists,
        embeddings: Vectors,
        k: int | None = None,
        *,
        history: Lists | None = None,
    ) -> ItemLists:
        return self.apply(Request.prepare(candidates, embeddings, k or self.k, history))

    def apply(self, request: Request) -> ItemLists:
        self.provenance.require_same_recipe(request.space.provenance)
        return self.reranker.apply(replace(request, known_population=self.population))

    def save(self, folder: str | Path) -> None:
        content = stamped(
            "tuned",
            method=self.method,
            fields=self.reranker,
            k=self.k,
            provenance=self.provenance,
            population=self.population,
        )
        with whole_file(Path(folder, TUNED_FILE)) as file:
            file.write_text(to_json(content), encoding="utf-8")

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """From a run folder, or one that `save` wrote."""
        stored = read_stamped(Path(folder, TUNED_FILE), "tuned")
        population = stored["population"] and Population(**stored["population"])
        reranker = find_method(stored["method"])(**stored["fields"])
        return cls(
            stored["method"], reranker, stored["k"], Provenance(**stored["provenance"]), population
        )
