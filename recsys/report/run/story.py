"""One list's story in words, and as text for the terminal."""

from itertools import zip_longest
from textwrap import fill

from rich.cells import cell_len, set_cell_size

from recsys.report.run.steps import LISTS
from recsys.report.wording import Summary, capital

_LEAST_COLUMN, _WIDEST_PARAGRAPH = 16, 100


def reason(slot: Summary, is_after: bool) -> str:
    """Why an item came in or went out, after where it was."""
    was = f"was #{slot['original_rank']}" if is_after and slot["original_rank"] else None
    return "; ".join(filter(None, [was, slot["why"]]))


def whose(story: Summary) -> str:
    keys = [f"{name} {story[name]}" for name in ("request", "user") if story.get(name) is not None]
    return " of ".join(keys)


def remarks(story: Summary) -> list[str]:
    """What the lists are, where that is not plain."""
    said = [] if story["tested"] else ["This list was not in the test, so no likes are marked."]
    if (after := story["after_is"]) != (delivers := story["delivers"]):
        said.append(f"After shows {LISTS[after]}, but the run delivers {LISTS[delivers]}.")
    if (titles := story["delivered"]) and titles != [slot["title"] for slot in story["after"]]:
        refitted = ", which also uses the test's events" * (after == delivers)
        said.append(f"In recommendations.parquet{refitted}: {'; '.join(titles)}")
    return said


def as_text(story: Summary, width: int) -> str:
    """The two lists side by side, then a line for each item that moved."""

    def wrapped(text: str) -> str:
        return fill(
            text, min(width, _WIDEST_PARAGRAPH), subsequent_indent="  ", break_on_hyphens=False
        )

    likes = f" lately liked: {'; '.join(story['history'])}" if story["history"] else ""
    moves = [
        f"{mark} {_one_line(slot['title'])}: {_one_line(reason(slot, side == 'after'))}"
        for side, mark in (("before", "-"), ("after", "+"))
        for slot in story[side]
        if not slot["kept"]
    ]
    if any(slot["hit"] for slot in (*story["before"], *story["after"])):
        moves.append("* liked in the test")
    parts = [
        [wrapped(capital(whose(story)) + likes)],
        _side_by_side(story, width),
        moves,
        [*map(wrapped, remarks(story))],
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _side_by_side(story: Summary, width: int) -> list[str]:
    digits = len(str(max(len(story["before"]), len(story["after"]))))
    room = max(_LEAST_COLUMN, (width - digits - 3) // 2)
    left, right = _column(story, "before", "-", room), _column(story, "after", "+", room)
    wide = max(map(cell_len, left))
    return [
        f"{rank or '':>{digits}} {set_cell_size(before, wide)}  {after}".rstrip()
        for rank, (before, after) in enumerate(zip_longest(left, right, fillvalue=""))
    ]


def _column(story: Summary, side: str, mark: str, room: int) -> list[str]:
    count = len({label for slot in story[side] for label in slot["categories"]})
    span = f" ({count} {'category' if count == 1 else 'categories'})" * bool(count)
    lines = [f"  {side.capitalize()}{span}"]
    for slot in story[side]:
        line, hit = (
            f"{' ' if slot['kept'] else mark} {_one_line(slot['title'])}",
            " *" * slot["hit"],
        )
        if cell_len(line + hit) > room:
            line = set_cell_size(line, room - len(hit) - 3).rstrip() + "..."
        lines.append(line + hit)
    return lines


def _one_line(text: str) -> str:
    return " ".join(text.split())
