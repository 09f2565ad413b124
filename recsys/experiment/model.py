"""The recommender whose candidates a run re-ranks. Each stage fits it anew."""

from dataclasses import dataclass

from recsys.data.embeddings import Embeddings
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.density.bias import Bias
from recsys.embed.als import ALS
from recsys.embed.retrieval import mix_in_neighbours, recommend
from recsys.experiment.config import RunConfig
from recsys.experiment.content import Content
from recsys.experiment.stage import Stage
from recsys.rerank.request import Request
from recsys.rerank.rules import Rules


@dataclass(frozen=True, eq=False)
class Model:
    als: ALS
    content: Content
    options: RunConfig
    rules: Rules | None = None

    def request(self, history: ItemLists, users: Ids) -> tuple[Request, dict[str, Embeddings]]:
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
        return Request(candidates, space, k, history, catalogue, self.rules, bias=bias), spaces

    def stage(self, history: ItemLists, truth: ItemLists) -> Stage:
        request, others = self.request(history, truth.user_ids)
        return Stage.of(request, truth, others, self.options)
