"""Settings that say what a log of events means."""

from pydantic import Field, field_validator

from recsys.base.settings import Names
from recsys.data.options import Repeats
from recsys.io.tables.options import ReadOptions


class EventOptions(ReadOptions):
    min_rating: float | None = None
    """Lower ratings are seen but not liked. By default, 70% of the highest rating."""
    unrated: float | None = None
    """The rating that means 'not rated', such as 0. Such events count as liked."""
    event_weight: dict[str, float] = Field(default_factory=dict)
    """What a type of event counts for, as in purchase=5. 0 leaves it out, and -1 undoes one."""
    missing_id: Names = ()
    """An id that stands for no user or item, such as guest. Its events are left out."""
    keep_ids: bool = False
    """Take ids such as NA and guest as real ones, however many rows they have."""
    min_history: int = Field(default=1, ge=1)
    """Users with fewer liked items are not learned from or scored; their items count as seen."""
    repeats: Repeats = "auto"
    """Whether an item that the user has had may be shown again, and is a hit. 'auto' allows it
    only for your own candidates, when both they and the truth clearly hold such items."""

    @field_validator("missing_id", mode="before")
    @classmethod
    def _ids_as_text(cls, ids: object) -> object:
        return tuple(map(str, ids)) if isinstance(ids, list | tuple) else str(ids)
