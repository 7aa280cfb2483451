import pytest

from ccfexp.config.composition import for_hydra
from ccfexp.errors import SettingError
from ccfexp.recsys.command import COMMAND
from tests.helpers import plan


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("+model.hiden_size=8", "Unknown setting 'model.hiden_size' for model=gru4rec"),
        ("model.widht=8", "Did you mean 'model.width'"),
        ("framework=original framework.omega=1", "'framework.omega' for framework=original"),
        ("framework=ccf_c framework.k=5", "'framework.k' for framework=ccf_c"),
        ("framework=ccf_r1r framework.k=0", "framework.k=0: .* greater than or equal to 1"),
        ("framework=ccf_r1r framework.omega=nan", "framework.omega=nan: .* finite"),
        ("model=gru4rek", "Did you mean gru4rec"),
        ("modle=mf", "Did you mean 'model'"),
        ("lr=0.1", "Did you mean 'training.lr'"),
        ("loss.negatives=4", "'loss.negatives' for loss=softmax"),
        ("trainer.max_epoch=3", "Did you mean 'trainer.max_epochs'"),
        ("trainer.max_epochs=0", "trainer.max_epochs=0"),
        ("trainer.devices=2", "one device"),
        ("trainer.logger=true", "runner manages it"),
        ("dataset.user=3", "Did you mean 'dataset.users'"),
        ("dataset.test_share=0.3", "no effect with dataset.split=last"),
        ("seed=one", "seed='one': .* integer"),
        ("seed=0,1", "Add -m"),
        ("evaluation.cutoffs=[5]", "training.monitor=ndcg@10 cannot choose an epoch"),
        ("training.monitor=test/ndcg@10", "cannot choose an epoch"),
        ("model=pop framework=ccf_c", "nothing to train"),
        ("gru4rec", "key=value"),
        ("loss.name=bpr", "Use loss=bpr"),
        ("dataset.split=lost", "Choices: .*last"),
    ],
)
def test_a_mistake_is_refused_before_data_loads(tmp_path, overrides, message):
    with pytest.raises(SettingError, match=message):
        plan(tmp_path, *overrides.split())
    assert not list(tmp_path.iterdir())


def test_a_glob_covers_the_ready_made_choices():
    (expanded,) = for_hydra(["framework=glob(c*,exclude=ccf_r*)"], COMMAND.groups, sweep=True)
    assert expanded == "framework=choice(cause,ccf_c,ccf_d1,ccf_k1)"


def test_identity_follows_only_what_can_change_a_result(tmp_path):
    def identity(*overrides):
        return plan(tmp_path, "framework=ccf_c", "framework.omega=1", *overrides).folder.path.name

    same = ["framework.omega=1.0", "logger=wandb", "data_dir=/x", "runs_dir=elsewhere", "threads=1"]
    assert {identity(change) for change in same} == {identity()}
    other = ["seed=1", "data_seed=1", "framework.omega=2", "loss=bpr", "dataset.drift=0"]
    assert len({identity(), *map(identity, other)}) == len(other) + 1


@pytest.mark.parametrize("model", ["mf", "gru4rec", "ncr"])
def test_the_paper_preset(tmp_path, model):
    config = plan(tmp_path, "experiment=paper", f"model={model}", base=[]).config
    assert (config["loss"]["name"], config["trainer"]["max_epochs"]) == ("bpr", 100)
    assert (config["training"]["batch_size"], config["training"]["negatives"]) == (128, 1)
    assert config["training"]["weight_decay"] == (1e-4 if model == "ncr" else 1e-5)
    assert config["model"]["dropout"] == 0


def test_the_presets_follow_the_split():
    def trained(*more):
        config = COMMAND.compose(["dataset=ml100k", "model=mf", "framework=ips", *more])
        return config["framework"], config["training"]

    last, balanced = trained("dataset.split=last"), trained("dataset.split=intervened")
    untuned = trained("experiment=untuned")
    assert trained() == last != balanced != untuned == trained("dataset.split=random")
    assert balanced == trained("experiment=intervened")
    assert last == trained("dataset.split=intervened", "experiment=tuned")
