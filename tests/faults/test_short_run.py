"""The short form of the fault run: each kind of fault once."""

import pytest

from tests.faults.lab import FAULTS
from tests.faults.run import fault_run

pytestmark = pytest.mark.drill


@pytest.mark.timeout(1200)
@pytest.mark.usefixtures("postgres_programs")
def test_each_kind_of_fault_leaves_the_results_of_an_undisturbed_run(tmp_path):
    report = fault_run(tmp_path, len(FAULTS), seed=0)
    assert all(report[fault.__name__] == 1 for fault in FAULTS)
    assert report["jobs queued again"] >= 2
