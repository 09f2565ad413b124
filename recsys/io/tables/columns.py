"""The columns that can be asked of a table, and the headers they commonly go by."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Column:
    """A column to look for under `name`, then under each of `spellings` in turn."""

    name: str
    kind: Literal["id", "number", "rank", "time", "text", "vector"]
    spellings: tuple[str, ...] = ()
    required: bool = True
    flag_binds: bool = True
    """Whether a header that a flag names must be there; not so once another table has had it."""

    def optional(self) -> "Column":
        """The same column, for a table that may lack it."""
        return replace(self, required=False)


def spellings(text: str) -> tuple[str, ...]:
    return tuple(text.split())


USER = Column(
    "user",
    "id",
    spellings(
        "user_id key_ids uid customer_id client_id member_id visitor_id reviewer_id account_id "
        "query_id qid customer username visitor session_id session query"
    ),
)
ITEM = Column(
    "item",
    "id",
    spellings(
        "item_id item_ids iid movie_id product_id article_id book_id track_id song_id artist_id "
        "anime_id anime_ids game_id video_id business_id content_id news_id recipe_id doc_id "
        "stock_code sku asin parent_asin isbn docno id movie product article book track song artist"
    ),
)
TIMESTAMP = Column(
    "timestamp",
    "time",
    spellings(
        "datetime event_time event_timestamp ts unix_time unix_review_time created_at "
        "invoice_date order_date purchase_date transaction_date event_date t_dat date time"
    ),
)
WEIGHT = Column(
    "weight",
    "number",
    spellings("quantity qty count plays play_count listen_count clicks feedback"),
)
RATING = Column("rating", "number", spellings("ratings stars overall book_rating relevance"))
SCORE = Column(
    "score", "number", spellings("scores prediction predicted_score pred relevance rating")
)
RANK = Column("rank", "rank", spellings("ranking position"))
TITLE = Column(
    "title",
    "text",
    spellings(
        "name item_title item_name movie_title book_title product_title product_name description"
    ),
)
VECTOR = Column("vector", "vector", spellings("embedding embeddings vectors emb item_emb factors"))
SYSTEM = Column("system", "text", spellings("model algorithm method run"))
