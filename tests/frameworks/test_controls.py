"""An effect that is known to be there must show, and only where it is."""

from benchmarks.controls import CONTROLS, gain


def test_pda_beats_a_tuned_original_only_where_popularity_drives_exposure(tmp_path):
    biased, fair = (gain(tmp_path, "pda", world, seed=0) for world in CONTROLS["pda"][:2])
    assert biased > 2 > fair
