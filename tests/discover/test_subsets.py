"""Priced least squares, on problems whose answer is known."""

from itertools import combinations

import numpy as np
import pytest

from unmodeled._discover.scoring.subsets import Quadratic


def problem(columns, y, low=-np.inf):
    ones, both = np.ones(columns.shape[1]), np.column_stack([columns, -y])
    return Quadratic(both.T @ both, low * ones, np.inf * ones, 0 * ones, 3 * ones)


def best(columns, y, low=-np.inf):
    return problem(columns, y, low).best_near(np.zeros(columns.shape[1], bool))


def test_only_what_is_worth_its_price_is_used():
    columns = np.linalg.qr(np.random.default_rng(0).standard_normal((100, 4)))[0]
    chosen, values = best(columns, columns @ [5, -2.5, 2.4, 0])
    assert chosen.tolist() == [True, True, False, False]
    assert values == pytest.approx([5, -2.5, 0, 0])


def test_a_coefficient_keeps_to_its_limits():
    rng = np.random.default_rng(1)
    y = rng.standard_normal(100)
    columns = np.column_stack([-y, y]) + rng.standard_normal((100, 2)) * [0.1, 0.5]
    assert best(columns, y)[0].tolist() == [True, False]
    assert best(columns, y, low=0)[0].tolist() == [False, True]


def test_elimination_finds_a_pair_of_which_neither_helps_alone():
    rng = np.random.default_rng(0)
    y, common = rng.standard_normal((2, 200))
    columns = 0.3 * y[:, None] + rng.standard_normal((200, 40))
    columns[:, 7], columns[:, 21] = common + 0.15 * y, common - 0.15 * y
    kept = problem(columns, y + 0.01 * rng.standard_normal(200)).eliminated(2)
    assert np.flatnonzero(kept).tolist() == [7, 21]


@pytest.mark.parametrize("seed", range(5))
def test_the_beam_finds_the_best_three_of_columns_that_are_much_alike(seed):
    rng = np.random.default_rng(seed)
    columns = rng.standard_normal((60, 4)) @ rng.standard_normal((4, 14))
    columns += 0.3 * rng.standard_normal(columns.shape)
    own = problem(columns, columns[:, :5] @ rng.standard_normal(5))
    masks = (np.isin(np.arange(14), some) for some in combinations(range(14), 3))
    assert own.cost(own.grown(3, 64)[3]) == pytest.approx(min(map(own.cost, masks)))
