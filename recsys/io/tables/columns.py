"""The columns that can be asked of a table, and the headers they commonly go by."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Column:
    """A column to look for under `name`, then under each of `spellings` in turn."""

    name: str
    kind: Literal["id", "number", "flag", "rank", "time", "text", "vector"]
    spellings: tuple[str, ...] = ()
    required: bool = True
    flag_binds: bool = True
    """Whether a header that a flag names must be there; not so once another table has had it."""

    def optional(self) -> "Column":
        """The same column, for a table that may lack it."""
        return replace(self, required=False)

    def if_there(self) -> "Column":
        """Optional, even if a flag names it for another of the command's tables."""
        return replace(self, required=False, flag_binds=False)


def spellings(text: str) -> tuple[str, ...]:
    return tuple(text.split())


REQUEST = Column("request", "id", spellings("request_id impression_id"), required=False)
LIST_KEYS = spellings("query_id qid session_id")
"""These name the request if there is a user column too, and otherwise stand in for the user."""
ANY_REQUEST = replace(REQUEST, spellings=REQUEST.spellings + LIST_KEYS).if_there()
"""For a table that goes with lists whose keys may be requests."""
STAND_INS = (*LIST_KEYS, *REQUEST.spellings, "session", "request", "topic_id", "topic", "query")
USER = Column(
    "user",
    "id",
    spellings(
        "user_id user_ids uid customer_id client_id member_id visitor_id reviewer_id account_id "
        "customer username visitor"
    )
    + STAND_INS,
)
ITEM = Column(
    "item",
    "id",
    spellings(
        "item_id item_ids iid movie_id product_id article_id book_id track_id song_id artist_id "
        "anime_id anime_ids game_id video_id business_id content_id news_id recipe_id doc_id "
        "corpus_id document_id stock_code sku asin parent_asin isbn docno id movie product article "
        "book track song artist"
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
RATING = Column("rating", "number", spellings("ratings stars overall book_rating"))
RELEVANCE = Column("relevance", "flag")
EVENT = Column("event", "text", spellings("event_type"))
SUBTOPIC = Column("subtopic", "id", spellings("subtopic_id intent intent_id aspect"), False)
BASKET = Column(
    "basket",
    "text",
    spellings(
        "basket_id order_id order_no invoice_id invoice_no invoice transaction_id session_id"
    ),
    required=False,
)
SCORE = Column(
    "score", "number", spellings("scores prediction predicted_score pred relevance rating")
)
DISTANCE = Column("distance", "number", required=False, flag_binds=False)
RANK = Column("rank", "rank", spellings("ranking position"))
TITLE = Column(
    "title",
    "text",
    spellings(
        "name item_title item_name movie_title book_title product_title product_name description"
    ),
)
CATEGORY = Column(
    "category",
    "text",
    spellings(
        "categories genre genres class main_category product_category category_name category_code "
        "department product_type topic section category_id tags"
    ),
)
VECTOR = Column(
    "vector", "vector", spellings("embedding embeddings vectors emb item_emb factors features")
)
SYSTEM = Column("system", "text", spellings("model algorithm method run"))
