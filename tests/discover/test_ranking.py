"""The choice among wrong models, whose forecasts and prices are given."""

from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest

from unmodeled._discover.search.ranking import Finalist, shared


class Errors:
    def __init__(self, worst):
        self.worst = worst

    def lead(self, other, held_back):
        return 40 * np.log(other.worst / self.worst)


class Given(Finalist):
    is_at_the_floor = False

    @property
    def refitted(self):
        return self.structure.key


def finalist(name, error, price, wary):
    prices = {"price": price, "wary_price": wary, "is_timed": False}
    return Given(SimpleNamespace(structure=SimpleNamespace(key=name, **prices)), Errors(error))


def test_a_far_better_forecaster_is_not_lost_in_a_chain_of_cheaper_ones():
    field = [finalist("close", 2.7, 70, 165), finalist("fair", 5, 52, 94)]
    field += [finalist("poor", 10.7, 35, 56), finalist("bare", 80, 0, 0)]
    assert {shared(order, bool)[0] for order in permutations(field)} == {"close"}


def test_the_plainest_of_near_equals_is_written_and_keeps_a_quarter():
    ornate = [finalist(f"ornate {i}", 10 + i / 10, 26, 50) for i in range(7)]
    chosen, near = shared([*ornate, finalist("plain", 13.5, 22, 22)], bool)
    assert chosen == "plain"
    assert [name for _, name in near] == [f"ornate {i}" for i in range(5)]
    assert sum(np.exp(lead) for lead, _ in near) == pytest.approx(3)


def test_one_that_fails_on_the_other_logs_gives_way():
    field = [finalist("lucky", 2, 20, 20), finalist("sound", 6, 20, 20), finalist("bare", 30, 0, 0)]
    assert shared(field, lambda each: each.structure.key != "lucky") == ("sound", [])
    assert shared(field, lambda _: False) is None
