import pytest
from hypothesis import settings

import recsys as rs
from recsys.data.log.synthetic import generate

# No deadline, because a first example may compile a kernel.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def log():
    return generate(users=200, items=150, events=5_000)[0]


@pytest.fixture(scope="session")
def quick():
    """Settings that make an experiment take a fraction of a second."""
    als = {"factors": 8, "iterations": 4}
    goal = {"method": ["density", "mmr"], "maximize": "ild", "keep": 0.8}
    return {"trials": 6, "als_trials": 1, "als": als, "pool": 30, **goal}


@pytest.fixture(scope="session")
def finished(log, quick, tmp_path_factory):
    """A run's result and its folder, which tests must not change."""
    out = tmp_path_factory.mktemp("finished") / "run"
    return rs.run(events=log, out=out, **quick), out
