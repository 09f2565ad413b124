"""The recommender whose candidates a run re-ranks. Each stage fits it anew."""

from dataclasses import dataclass

from recsys.candidates.als import ALS
from recsys.candidates.retrieval import mix_in_neighbours, recommend
from recsys.data.embeddings import Embeddings
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.density.bias import Bias
from recsys.experiment.config import RunConfig
from recsys.experiment.pipeline.content import Content
from recsys.experiment.pipeline.stage import TOP_K, Stage
from recsys.experiment.tuning.search import Tuning
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.constraints.rules import Rules


@dataclass(frozen=True, eq=False)
class Model:
    als: ALS
    content: Content
    options: RunConfig
    rules: Rules | None = None

    def batch(self, history: ItemLists, users: Ids) -> tuple[PreparedBatch, dict[str, Embeddings]]:
        """The users' candidates, and the spaces that they are not re-ranked in."""
        options, k = self.options, self.options.k
        factors = self.als.fit(history, options.seed)
        candidates = recommend(
            factors, history, users, options.pool if options.pool >= k else 2 * k
        )
        spaces = self.content.spaces(factors.embeddings, options)
        if options.text_share:
            candidates = mix_in_neighbours(
                candidates, history, spaces["text"], options.text_share, k
            )
        space = spaces.pop(chosen := self.content.space_name(options))
        bias = Bias.fit(history, space) if chosen == "als" and not options.centre else Bias()
        candidates = self.rules.admit(candidates) if self.rules else candidates
        catalogue = self.content.catalogue
        return PreparedBatch(
            candidates, space, k, history, catalogue, self.rules, bias=bias
        ), spaces

    def deliver(self, history: ItemLists, tuning: Tuning) -> ItemLists:
        """Every user's slate from the chosen setting, or the top k if none qualified."""
        batch, sides = self.batch(history, history.key_ids)
        if (winner := tuning.best()) is None:
            return TOP_K.deliver(batch)
        if tuning.gain is not None:
            batch = tuning.gain.refit(history, sides).apply(batch)
        return tuning.reranker(winner).deliver(batch)

    def stage(self, history: ItemLists, truth: ItemLists) -> Stage:
        batch, others = self.batch(history, truth.key_ids)
        return Stage.of(batch, truth, others, self.options)
