import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unmodeled._errors import InputError
from unmodeled._planning.goals.goal import parse_condition

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x + y * 2 == 11", True),
        ("x - y - 1 == -2", True),
        ("y / 2 / 2 == 1", True),
        ("-x ** 2 == -9", True),
        ("2 ** x ** 2 == 512", True),
        ("y ** -0.5 == .5", True),
        ("hypot(x, y, 12) == 13", True),
        ("min(x, y, 1) == 1 AND max(x, y) == abs(-4)", True),
        ("1 < x < y <= 4", True),
        ("1 < x < 2", False),
        ("x < 3", False),
        ("x != 3", False),
        ("x > 0 or x > 9 and y > 9", True),
        ("(x > 0 or x > 9) and y > 9", False),
        ("not x > 9 and y > 9", False),
        ("not (x > 9 and y > 9)", True),
    ],
)
def test_known_answers(text, expected):
    assert parse_condition(text).holds({"x": 3, "y": 4}) == expected


def test_names_keep_their_spelling_and_order():
    condition = parse_condition("Puck.x + imu[0] + imu.1 < `Temperature 1` - `and` * Puck.x")
    assert condition.names == ("Puck.x", "imu[0]", "imu.1", "Temperature 1", "and")


def test_arrays_broadcast():
    values = {"x": np.array([[0.0], [2.0]]), "y": np.array([1.0, 3.0])}
    assert parse_condition("x < y").holds(values).tolist() == [[True, True], [False, True]]


@pytest.mark.parametrize("text", ["x < 1", "not x < 1", "x != 1", "x ** 0 > 0", "max(x, 2) > 1"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_failed_simulation_never_holds(text, value):
    condition, values = parse_condition(text), {"x": np.array(value)}
    assert not condition.holds(values)
    assert condition.margin(values, {}) == -np.inf
    assert condition.shortfall(values, {}) == np.inf


def test_metres_and_kelvins_are_comparable():
    values, scales = {"x": 0.3, "T": 330.0}, {"x": 0.1, "T": 10.0}
    both, either = parse_condition("x > 0.5 and T < 300"), parse_condition("x > 0.5 or T < 300")
    assert both.margin(values, scales) == pytest.approx(-3)
    assert both.shortfall(values, scales) == pytest.approx(5)
    assert either.margin(values, scales) == pytest.approx(-2)
    assert either.shortfall(values, scales) == pytest.approx(2)


@pytest.mark.parametrize(
    ("text", "margin"),
    [
        ("abs(x - 0.25) < 0.1", 0.5),
        ("1000 * x < 500", 2),
        ("x / -2 > -0.25", 2),
        ("x ** 2 < 0.1", 1),
        ("x * x < 0.1", 1),
    ],
)
def test_the_scale_follows_the_arithmetic(text, margin):
    assert parse_condition(text).margin({"x": 0.3}, {"x": 0.1}) == pytest.approx(margin)


@pytest.mark.parametrize("scales", [{}, {"x": 0.0}, {"x": np.nan}])
def test_a_useless_scale_counts_as_one(scales):
    assert parse_condition("x < 1").margin({"x": 0.25}, scales) == 0.75


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (" ", "is empty"),
        ("x = 1", "Write =="),
        ("x > 1 && y > 1", "Write and"),
        ("x ^ 2 < 1", "Write **"),
        ("Temperature 1 < 45", "`Temperature 1`"),
        ("'a b' < 45", "backticks"),
        ("`a b < 45", "second backtick"),
        ("`` < 45", "backticks are empty"),
        ("puck.x - 0.5", "not a comparison"),
        ("x > 1 and y", "character 11: this is a number"),
        ("sqrt(x) < 1", "no function 'sqrt'"),
        ("__import__(os) < 1", "no function"),
        ("abs(x, y) < 1", "one value"),
        ("hypot(x) < 1", "two or more"),
        ("abs(x < 1)", "has a comparison"),
        ("(x < 1", "never closed"),
        ("x < 1)", "')' is unexpected"),
        ("x <", "missing before the end"),
        ("x < 3cm", "leave units out"),
        ("x < 0,5", "with a point"),
        ("1 < 2", "names no channel"),
        ("x < 9 ** 9 ** 9", "finite"),
        ("(" * 500 + "x < 1" + ")" * 500, "nests over"),
        ("not " * 500 + "x < 1", "nests over"),
        ("x" + "+x" * 1500 + " < 1", "operations"),
        ("x" * 5000, "over the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_name_the_cause(text, said):
    with pytest.raises(InputError, match=r"^--keep") as error:
        parse_condition(text, "--keep")
    assert said in str(error.value)


def test_the_caret_is_under_the_mistake():
    with pytest.raises(InputError) as error:
        parse_condition("puck.x = 1")
    _, text, caret = str(error.value).splitlines()
    assert text[caret.index("^")] == "="


quantities = st.recursive(
    st.sampled_from(["x", "y", "1", "2.5"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["{} + {}", "{} - {}", "{} * {}", "-({} - {})", "max({}, abs({}))"]),
        inner,
        inner,
    ),
    max_leaves=4,
)
conditions = st.recursive(
    st.builds("x + {} {} {}".format, quantities, st.sampled_from(["<", ">=", "=="]), quantities),
    lambda inner: st.builds(
        str.format, st.sampled_from(["{} and {}", "{} or {}", "not ({} or {})"]), inner, inner
    ),
    max_leaves=4,
)


@quick
@given(conditions, st.integers(-3, 3), st.integers(-3, 3))
def test_it_agrees_with_python(text, x, y):
    condition, values, scales = parse_condition(text), {"x": x, "y": y}, {"x": 0.1, "y": 7.0}
    expected = eval(text, dict(values))
    assert condition.holds(values) == expected
    assert (condition.margin(values, scales) > 0) == expected
    assert (condition.shortfall(values, scales) == 0) == expected


@quick
@given(st.text(max_size=20) | st.lists(st.sampled_from([*"x1.(),<=-*/` ", " or "])).map("".join))
def test_any_text_parses_or_is_refused(text):
    try:
        condition = parse_condition(text)
    except InputError:
        return
    assert not np.isnan(condition.margin(dict.fromkeys(condition.names, 0.0), {}))
