# The public names. Type checkers read this file, and __init__.py loads from it lazily.
from .analytics.neighbours import neighbours as neighbours
from .base.errors import InputError as InputError
from .data.embeddings import Embeddings as Embeddings
from .data.lists import ItemLists as ItemLists
from .data.provenance import Provenance as Provenance
from .density.statistic import densities as densities
from .density.statistic import semantic_density as semantic_density
from .embed.als import ALS as ALS
from .embed.text.sif import SIF as SIF
from .embed.text.sif import USIF as USIF
from .embed.text.sources import load_words as load_words
from .embed.text.words import Words as Words
from .experiment.run import run as run
from .experiment.tune import tune as tune
from .metrics.evaluate import evaluate as evaluate
from .metrics.scoring import metric as metric
from .rerank.base import Tunable as Tunable
from .rerank.categories import Calibrated as Calibrated
from .rerank.categories import XQuAD as XQuAD
from .rerank.cover import Cover as Cover
from .rerank.custom import Reranker as Reranker
from .rerank.density import Density as Density
from .rerank.dpp import DPP as DPP
from .rerank.gain.features import density_features as density_features
from .rerank.gain.learned import LearnedGain as LearnedGain
from .rerank.mmr import MMR as MMR
from .rerank.msd import MSD as MSD
from .rerank.rules import Rules as Rules
from .rerank.single import diversify as diversify
from .rerank.ssd import SSD as SSD
from .rerank.tuned import Tuned as Tuned

__version__: str
