import os
import signal
import warnings

import pytest

from facesim import FacesimError
from facesim.errors import FacesimWarning
from facesim.workers import run_all


def work():
    def square(number):  # local, so that it travels by value
        if number == 1:
            raise FacesimError("1: refused")
        if number == 2:
            warnings.warn("2: in part", FacesimWarning, stacklevel=1)
        if number == 3:
            raise KeyError("a bug")
        if number == 4:
            os.kill(os.getpid(), signal.SIGKILL)
        return number**2

    return square


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_bad_item_costs_only_its_own_result_and_warnings_come_through(jobs):
    with pytest.warns(FacesimWarning, match="2: in part"):
        results = dict(run_all(work(), [1, 2, 3, 5], jobs))
    assert {item: str(result) for item, result in results.items()} == (
        {1: "1: refused", 2: "4", 3: "3: failed with KeyError: 'a bug'", 5: "25"}
    )


def test_an_item_that_kills_its_process_is_named_and_the_rest_are_done():
    results = dict(run_all(work(), [4, 5, 6, 7], jobs=2))
    assert "4: every worker that took it died" in str(results.pop(4))
    assert results == {5: 25, 6: 36, 7: 49}
