"""An effect that is known to be there must show, and only where it is.

K1, D1 and R1n fail their controls, and R1r's gain is smaller than its spread over seeds, as
docs/debiasing.md reports. So only the benchmark, with its five seeds, runs those.
"""

import pytest

from benchmarks.controls import CONTROLS, gain

UNCLEAR = ("ccf_k1", "ccf_d1", "ccf_r1n", "ccf_r1r")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return tmp_path_factory.mktemp("controls")


@pytest.mark.parametrize("name", [n for n in CONTROLS if n not in UNCLEAR])
def test_it_beats_a_tuned_original_only_with_the_bias_that_it_corrects(runs, name):
    control = CONTROLS[name]
    biased, fair = (gain(runs, name, world, seed=0) for world in (control.biased, control.fair))
    assert biased > 1.5 > fair
