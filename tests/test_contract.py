import pytest

from ccfexp.config.presets import options_of
from ccfexp.contract import check_contract
from ccfexp.errors import SettingError
from tests.helpers import ROOT, command, plan, run

MODEL = ROOT / "examples" / "recency_model.py"
FRAMEWORK = f"framework._target_={ROOT}/examples/popularity_offset.py:PopularityOffset"


@pytest.mark.parametrize("framework", options_of("framework"))
@pytest.mark.parametrize("model", ["mf", "gru4rec", "ncr", "sasrec", "lightgcn"])
def test_every_pair_keeps_the_contract(model, framework):
    # On some seeds the default omega holds NCR at ignoring its history, as docs/methods.md says.
    gentler = ["framework.omega=0.01"] * (model == "ncr" and framework in ("ccf_k1", "ccf_d1"))
    assert check_contract(f"model={model}", f"framework={framework}", *gentler) == []


@pytest.mark.parametrize("framework", ["original", "discount"])
def test_ease_keeps_the_contract(framework):
    assert check_contract("model=ease", f"framework={framework}") == []


@pytest.mark.parametrize("framework", ["ips", "cause", "dcf", "dice", "macr", "pda", "ccf_r1r"])
def test_a_framework_keeps_the_contract_under_the_pointwise_loss(framework):
    assert check_contract("model=mf", "loss=bce", f"framework={framework}") == []


@pytest.mark.parametrize("model", ["mf", "ncr"])
def test_the_example_framework_keeps_the_contract(model):
    assert check_contract(f"model={model}", FRAMEWORK) == []


def test_the_command_checks_the_example_model_under_every_framework():
    target = "model._target_=examples.recency_model.Recency"
    lines = command(target, module="ccfexp.contract", cwd=ROOT).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["ok"] * 14


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("self.embed(history)", "self.item_table(history.items)", "Padding"),
        ("self.embed(history)", "self.item_table(history.items)", "through embed"),
        ("@ events)", "@ events) / history.lengths[:, None]", "empty history"),
        ("@ events)", "@ (events - events.mean(0)))", "rest of its batch"),
        ("@ events)", "@ events) * 0", "did not learn"),
        ("@ events)", "@ events) + id(self) % 9973 / 1e5", "reloaded"),
        (
            "torch.zeros(history)",
            "torch.rand(history, generator=torch.Generator().manual_seed(id(self)))",
            "seed",
        ),
    ],
)
def test_the_contract_catches_a_faulty_model(tmp_path, old, new, message):
    faulty = tmp_path / "faulty.py"
    faulty.write_text(MODEL.read_text().replace(old, new))
    assert message in " ".join(check_contract(f"model._target_={faulty}:Recency"))


def test_an_edit_to_a_model_or_its_helper_is_a_new_run(tmp_path):
    own, helper = tmp_path / "own.py", tmp_path / "own_constants.py"
    helper.write_text("SCALE = 1\n")
    own.write_text(MODEL.read_text() + "from own_constants import SCALE\n")
    settings = [f"model._target_={own}:Recency", "model.width=8", "framework=cause"]
    first = run(tmp_path, *settings)
    assert first.result["config"]["model"]["name"] == "Recency"
    assert run(tmp_path, *settings).reused
    folders = {first.folder}
    for file in (own, helper):
        file.write_text(file.read_text() + "# a comment\n")
        assert plan(tmp_path, *settings).folder in folders
        file.write_text(file.read_text() + "EDITED = True\n")
        folders.add(plan(tmp_path, *settings).folder)
    assert len(folders) == 3
    helper.write_text("SCALE = 200\n")
    loaded = plan(tmp_path, *settings).components["model"].cls
    assert loaded.encode.__globals__["SCALE"] == 200


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ([f"model._target_={MODEL}:Recency", "model.widht=8"], "Did you mean 'model.width'"),
        ([f"model._target_={MODEL}:Absent"], "Cannot load"),
        (["model._target_=torch.nn.Linear"], "must subclass"),
        (["model=custom"], "model._target_ must be set"),
    ],
)
def test_a_mistake_in_an_own_model_is_named(tmp_path, settings, message):
    with pytest.raises(SettingError, match=message):
        plan(tmp_path, *settings)
