import pytest

from unmodeled._report.formatting import figure


@pytest.mark.parametrize(
    ("value", "digits", "text"),
    [
        (99.7, 2, "100"),
        (-999.8, 3, "-1000"),
        (1234.5, 2, "1234"),
        (0.01234, 2, "0.012"),
        (3e8, 2, "3e+08"),
    ],
)
def test_a_figure_has_an_exponent_only_if_it_is_huge(value, digits, text):
    assert figure(value, digits) == text
