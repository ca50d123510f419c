import numpy as np

from unmodeled._discovery.subsets import Subsets


def best_of_each_size(columns, y, limits=None, clashes=None, largest=4):
    count = columns.shape[1]
    limits = np.tile([[-np.inf], [np.inf]], count) if limits is None else limits
    return Subsets(
        columns,
        y,
        lambda squares: len(y) / 2 * np.log(squares / len(y)),
        np.full(count, 3.0),
        limits,
        clashes or (lambda _: np.zeros(count, bool)),
    ).search(largest)


def test_it_finds_a_pair_of_which_neither_helps_alone():
    rng = np.random.default_rng(0)
    y, common = rng.standard_normal((2, 200))
    columns = 0.3 * y[:, None] + rng.standard_normal((200, 40))
    columns[:, 7], columns[:, 21] = common + 0.15 * y, common - 0.15 * y
    found = best_of_each_size(columns, y + 0.01 * rng.standard_normal(200), largest=40)
    assert not {7, 21} & set(found[0])
    assert found[1] == (7, 21)


def test_a_coefficient_keeps_to_its_limits():
    rng = np.random.default_rng(1)
    y = rng.standard_normal(100)
    columns = np.column_stack([-y, y]) + rng.standard_normal((100, 2)) * [0.1, 0.5]
    assert best_of_each_size(columns, y)[0] == (0,)
    assert best_of_each_size(columns, y, np.array([[0, 0], [np.inf, np.inf]]))[0] == (1,)


def test_columns_that_clash_are_never_together():
    rng = np.random.default_rng(2)
    columns = rng.standard_normal((100, 4))
    y = columns[:, 0] + columns[:, 1] + 0.1 * rng.standard_normal(100)
    assert best_of_each_size(columns, y)[1] == (0, 1)
    found = best_of_each_size(columns, y, clashes=lambda i: np.arange(4) == (1, 0, 9, 9)[i])
    assert not any({0, 1} <= set(subset) for subset in found)
