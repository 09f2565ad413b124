"""Looking up one user: their history, and their list before and after."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from recsys.base.errors import InputError
from recsys.experiment.details.stored_users import stored_story
from recsys.experiment.folder.documents import SUMMARY
from recsys.io.staging import finish_commit
from recsys.io.versions import read_stamped
from recsys.report.pages import fragment
from recsys.report.run import story as words
from recsys.report.run.format1 import is_format_1, summary_from_format_1
from recsys.report.terminal import terminal_width
from recsys.report.wording import Summary


@dataclass(frozen=True, repr=False)
class UserLists:
    """One user's lists by title. Print it, or leave it last in a notebook's cell."""

    story: Summary

    @property
    def history(self) -> list[str]:
        """The latest likes, newest first."""
        return list(self.story["history"])

    @property
    def before(self) -> pl.DataFrame:
        """Today's ranking. `why` says why an item that is not `kept` went out."""
        return _frame(self.story["before"])

    @property
    def after(self) -> pl.DataFrame:
        """The re-ranked list. `why` says why an item came in; a `hit` was liked in the test."""
        return _frame(self.story["after"])

    def __repr__(self) -> str:
        return words.as_text(self.story, terminal_width())

    def _repr_html_(self) -> str:
        return fragment("run/user.html", user=self.story, words=words)


def show(folder: str | Path, user: Any = None, *, request: Any = None) -> UserLists:
    """One user's history and list, before and after, with why each item came in or went out.

    Where lists are keyed by request, `user` gives that user's last one, and `request` any one.
    """
    path, (column, wanted) = Path(folder).expanduser(), wanted_list(user, request)
    finish_commit(path)
    summary = read_stamped(path / SUMMARY, "summary")
    summary = summary_from_format_1(summary) if is_format_1(summary) else summary
    return UserLists(stored_story(path, summary, column, wanted))


def wanted_list(user: Any, request: Any) -> tuple[str, str]:
    if (user is None) == (request is None):
        raise InputError("give one of --user and --request")
    column, wanted = ("user", user) if request is None else ("request", request)
    return column, str(wanted).removesuffix(".0" * isinstance(wanted, float))


def _frame(slots: list[Summary]) -> pl.DataFrame:
    kinds = {"original_rank": pl.Int64(), "why": pl.String(), "categories": pl.List(pl.String)}
    return pl.DataFrame(slots, schema_overrides=kinds).with_row_index("rank", 1)
