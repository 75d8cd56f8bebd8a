import math

import pytest

from evenhand.core.figures import as_typed, figure


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (999.7, "1,000"),
        (-0.09871, "-0.099"),
        (2e-5, "0.000020"),
        (-1e-17, "0"),
        (math.inf, "inf"),
        (None, "–"),
    ],
)
def test_a_number_has_no_exponent_and_no_negative_zero(value, text):
    assert figure(value) == text


def test_a_limit_keeps_the_digits_of_the_spec():
    assert [as_typed(limit) for limit in (0.07 * 100, 12500.0, None)] == ["7", "12,500", "–"]
