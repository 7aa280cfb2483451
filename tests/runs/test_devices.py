import pytest
import torch

from ccfexp import api
from ccfexp.config.presets import options_of
from ccfexp.errors import SettingError
from ccfexp.frameworks.base import Framework
from tests.gating.test_runs import gate
from tests.helpers import ROOT, TINY, command, plan, run

PAIRS = [
    "model=gru4rec framework=ccf_r1r",
    "model=gru4rec framework=macr",
    "model=sasrec framework=ccf_c",
    "model=ncr framework=ccf_d1",
    "model=lightgcn framework=ccf_r1n",
    "model=ease framework=discount",
    "model=pop framework=original",
    "model=mf framework=ccf_k1 framework.selection=pretrained training.negatives=20",
    "model=mf framework=cause",
    "model=mf framework=dice",
    "model=mf framework=ips framework.propensity=logistic",
    "model=mf framework=dr framework.imputer=jl training.stretch=4",
    "model=mf framework=dcf",
    "model=mf framework=pda loss=bpr",
]
SHORT = [*TINY, "trainer.max_epochs=2", "dataset.attributes=[]"]
CARELESS = """
import torch
from ccfexp.frameworks.base import Framework

class Careless(Framework):
    def prepare(self, data):
        try:
            data.like_counts.double()
        except AssertionError as error:
            print(error)
        data.like_counts + torch.ones(data.sizes.n_items)
"""


def test_the_pairs_cover_every_model_and_framework():
    named = set(" ".join(PAIRS).split())
    assert {f"{g}={name}" for g in ("model", "framework") for name in options_of(g)} <= named


def test_everything_runs_on_a_device_that_refuses_float64_and_misplaced_tensors(tmp_path):
    (tmp_path / "careless.py").write_text(CARELESS)
    lines = [" ".join([*SHORT, pair]) for pair in PAIRS]
    lines.append(
        "objective=uplift dataset.users=3000 dataset.randomized_share=0.3 trainer.max_epochs=1"
    )
    lines.append(" ".join([*SHORT, f"framework={tmp_path}/careless.py:Careless"]))
    done = command(tmp_path, *lines, module="tests.simulated_device", cwd=ROOT, check=False)
    *finished, first_fault, second_fault = done.stdout.splitlines()
    assert finished == ["finished"] * (len(PAIRS) + 1), done.stdout
    assert (first_fault, "mixes devices" in second_fault) == ("float64 on the device", True)


@pytest.mark.parametrize("pair", PAIRS)
def test_other_precisions_learn_what_float32_does(tmp_path, pair):
    usual, mixed, double = (
        run(
            tmp_path,
            *pair.split(),
            "trainer.gradient_clip_val=5",
            f"trainer.precision={precision}",
            base=SHORT,
        )
        for precision in ("32-true", "bf16-mixed", "64-true")
    )
    for other in (mixed, double):
        assert other.result["test"]["truth/ndcg@10"] == pytest.approx(
            usual.result["test"]["truth/ndcg@10"], abs=0.03
        )
        assert len(api.recommend(other.folder.path, k=1)) == 60


@pytest.mark.parametrize("precision", ["bf16-mixed", "64-true"])
def test_gating_in_other_precisions(tmp_path, precision):
    settings = [f"trainer.precision={precision}", "trainer.gradient_clip_val=5"]
    test = gate(tmp_path, "objective=unit_selection", *settings).result["test"]
    assert test["truth/gain/ctr"] > 0.02


def test_weights_of_16_bits_are_refused(tmp_path):
    with pytest.raises(SettingError, match="bf16-mixed"):
        plan(tmp_path, "trainer.precision=bf16-true")


def test_an_accelerator_gets_deterministic_algorithms_and_the_caller_does_not(
    tmp_path, monkeypatch
):
    seen = []
    monkeypatch.setattr(
        Framework,
        "start_epoch",
        lambda *_: seen.append(torch.are_deterministic_algorithms_enabled()),
    )
    for accelerator in ("cpu", "auto"):
        run(tmp_path, "model=mf", "trainer.max_epochs=1", f"trainer.accelerator={accelerator}")
    assert (seen, torch.are_deterministic_algorithms_enabled()) == ([False, True], False)
