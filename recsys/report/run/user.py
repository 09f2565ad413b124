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
from recsys.report.run import wording
from recsys.report.run.format1 import is_format_1, summary_from_format_1
from recsys.report.wording import Summary, capital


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
        story = self.story
        lines = [f"{capital(wording.whose(story))}. {wording.stage(story)}"]
        parts = {
            "Latest likes": [f"  {title}" for title in story["history"]],
            "Before (- went out)": _lines(story["before"], is_after=False),
            "After (+ came in)": _lines(story["after"], is_after=True),
            "In recommendations.parquet": [
                f"{at:>4}. {title}" for at, title in enumerate(wording.delivered(story), 1)
            ],
        }
        for title, rows in parts.items():
            lines += ["", title, *rows] if rows else []
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return fragment("run/user.html", user=self.story, wording=wording)


def show(folder: str | Path, user: Any = None, *, request: Any = None) -> UserLists:
    """One user's history and list, before and after, with why each item came in or went out.

    Where lists are keyed by request, `user` gives that user's last one, and `request` any one.
    """
    path, (column, wanted) = Path(folder).expanduser(), wanted_list(user, request)
    finish_commit(path)
    summary = read_stamped(path / SUMMARY, "summary")
    steps = (summary_from_format_1(summary) if is_format_1(summary) else summary)["steps"]
    return UserLists(stored_story(path, ["base", *steps], column, wanted))


def wanted_list(user: Any, request: Any) -> tuple[str, str]:
    if (user is None) == (request is None):
        raise InputError("give one of --user and --request")
    column, wanted = ("user", user) if request is None else ("request", request)
    return column, str(wanted).removesuffix(".0" * isinstance(wanted, float))


def _lines(slots: list[Summary], is_after: bool) -> list[str]:
    lines = []
    for rank, slot in enumerate(slots, 1):
        mark = " " if slot["kept"] else "+" if is_after else "-"
        labels = f" [{', '.join(slot['categories'])}]" if slot["categories"] else ""
        lines.append(
            f"{mark}{rank:>3}. {slot['title']}{labels}" + " (liked in the test)" * slot["hit"]
        )
        lines += [] if slot["kept"] else [f"        {wording.reason(slot, is_after)}"]
    return lines


def _frame(slots: list[Summary]) -> pl.DataFrame:
    kinds = {"original_rank": pl.Int64(), "why": pl.String(), "categories": pl.List(pl.String)}
    return pl.DataFrame(slots, schema_overrides=kinds).with_row_index("rank", 1)
