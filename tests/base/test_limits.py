import pytest

from recsys.base import limits
from recsys.base.errors import InputError
from recsys.base.settings import Settings


@pytest.mark.parametrize(
    ("check", "most"),
    [
        (limits.check_k, limits.MAX_K),
        (limits.check_candidates, limits.MAX_CANDIDATES),
        (limits.check_dimensions, limits.MAX_DIMENSIONS),
    ],
)
def test_a_limit_is_allowed_and_one_more_is_refused(check, most):
    check(most)
    with pytest.raises(InputError, match=f"{most:,}"):
        check(most + 1)


def test_a_misspelt_setting_is_refused_with_a_hint():
    class Mine(Settings):
        depth: int = 1

    with pytest.raises(InputError, match="did you mean 'depth'"):
        Mine(dept=2)
