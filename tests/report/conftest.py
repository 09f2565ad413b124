import polars as pl
import pytest

import recsys as rs


@pytest.fixture(scope="session")
def markup():
    return "</script><b>x"


@pytest.fixture(scope="session")
def marked_up(log, quick, markup, tmp_path_factory):
    """A run in which every user id, title and cohort is markup, and its events."""
    events = log.with_columns(
        user=markup + pl.col("user").cast(pl.String),
        title=markup + pl.col("item").cast(pl.String),
        cohort=markup + (pl.col("user").rank("dense") % 2).cast(pl.String),
    )
    out = tmp_path_factory.mktemp("marked") / "my run"
    result = rs.run(events=events, items=events, users=events, by="cohort", out=out, **quick)
    return result, out, events
