"""Generated events, with the skew of real logs, for the demo, tests and benchmarks."""

import numpy as np
import polars as pl

_TOPICS = (  # noqa: SIM905
    "space western noir romance pirate jungle robot vampire sport cooking "
    "war spy dragon courtroom ocean circus detective music heist winter"
).split()
_FORMS = ("saga", "story", "diary", "legend", "chronicle", "mystery", "journey", "affair")
_YEAR_START, _YEAR_SECONDS = 1_704_067_200, 365 * 86_400


def generate(
    users: int = 2_000, items: int = 1_500, events: int = 60_000, seed: int = 0
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Events (`user`, `item`, `timestamp`) and items (`item`, `title`, `genres`).

    Activity and popularity are heavy-tailed. Items lie in small niches within genres, and each
    user keeps to between one and six niches, mostly.
    """
    rng = np.random.default_rng(seed)
    niches = max(2, min(items // 25, 20 * len(_TOPICS)))
    activity = rng.lognormal(0, 0.9, users)
    user = np.repeat(
        np.arange(users), 1 + rng.multinomial(events - users, activity / activity.sum())
    )
    tastes = (niches * rng.random((users, 6)) ** 1.5).astype(np.int64)
    taste = (rng.random(events) * rng.integers(1, 7, users)[user]).astype(np.int64)
    niche = np.where(
        rng.random(events) < 0.85, tastes[user, taste], rng.integers(niches, size=events)
    )
    depth = (-(-(items - niche) // niches) * rng.random(events) ** 2.5).astype(np.int64)
    log = pl.DataFrame(
        {
            "user": user,
            "item": depth * niches + niche,
            "timestamp": _YEAR_START + rng.integers(_YEAR_SECONDS, size=events),
        }
    )
    item, topics = np.arange(items), pl.Series(_TOPICS)
    main = topics.gather(item % niches % len(_TOPICS))
    second = topics.gather((item % niches // len(_TOPICS) * 7 + item % niches + 3) % len(_TOPICS))
    form = pl.Series(_FORMS).gather(rng.integers(len(_FORMS), size=items))
    title = (main + " " + form + " " + pl.Series(item).cast(pl.String)).str.to_titlecase()
    return log, pl.DataFrame({"item": item, "title": title, "genres": main + "|" + second})
