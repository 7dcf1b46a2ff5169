import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesim.evidence import UNKNOWN, combined, discounted, graded, shares

A, B, C, AB, BC, ABC = map(frozenset, ["a", "b", "c", "ab", "bc", "abc"])
KNOTS = [(0, A), (1, AB), (2, AB), (3, C)]


def test_orthogonal_sum_keeps_conflict():
    total = combined([{A: 0.6, AB: 0.4}, {B: 0.5, BC: 0.2, ABC: 0.3}])
    assert total == pytest.approx({frozenset(): 0.42, A: 0.18, B: 0.28, AB: 0.12})
    assert shares(total, "abc") == pytest.approx({"a": 0.24, "b": 0.34, "c": 0, UNKNOWN: 0.42})


def test_masses_cross_fade_and_a_missing_measure_says_nothing():
    masses = graded([-5, 0.25, 1.5, 9, np.nan], KNOTS)
    assert masses[A].tolist() == [1, 0.75, 0, 0, 0]
    assert masses[AB].tolist() == [0, 0.25, 1, 0, 0]
    assert masses[C].tolist() == [0, 0, 0, 1, 0]
    assert masses[ABC].tolist() == [0, 0, 0, 0, 1]


@given(st.lists(st.tuples(st.floats(-1, 4), st.floats(0, 1)), min_size=1, max_size=4))
def test_shares_sum_to_one_in_any_order(readings):
    sources = [discounted(graded(value, KNOTS), trust, ABC) for value, trust in readings]
    forward = shares(combined(sources), "abc")
    assert sum(forward.values()) == pytest.approx(1)
    assert forward == pytest.approx(shares(combined(sources[::-1]), "abc"))
