"""The Original framework, which every other one extends."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.utils._pytree import tree_map

from ccfexp.data.batches import Batch, Batching, TrainingData
from ccfexp.data.history import History
from ccfexp.data.loader import Loader
from ccfexp.data.sampling import torch_stream
from ccfexp.errors import SettingError
from ccfexp.evaluation.evaluator import Scorer
from ccfexp.evaluation.split import SplitEvaluation
from ccfexp.frameworks.losses import Loss
from ccfexp.frameworks.settings import TrainingSettings
from ccfexp.models.base import Recommender
from ccfexp.models.layers import Embedding, UserTable, gather_rows
from ccfexp.seeds import derive_seed
from ccfexp.training.precision import can_fuse

# In events, for a model that ignores the history. Longer ones update a user too seldom.
_USUAL_STRETCH, _LONGEST_STRETCH = 16, 1000


class Framework(LightningModule):
    """Trains a base model on its ranking loss alone.

    A subclass overrides `objective` to change the loss, and `encode` and `score` to change the
    scores. Its keyword-only constructor arguments are its `framework.*` settings. Whatever scoring
    needs must come from the constructor or `prepare`, or be a parameter or buffer.
    """

    data: TrainingData
    _pools = False
    passes = 1  # how many times a step encodes its batch, for the estimate of its memory
    generator: torch.Generator  # the framework's own draws, which leave batches and dropout alone
    strata: Tensor | None = None  # a label for each training row, if batches should not mix them

    def __init__(self, model: Recommender) -> None:
        super().__init__()
        self.model = model
        self.loss = Loss()  # the runner puts in the run's
        self._tracked: dict[str, list[Tensor]] = defaultdict(list)

    @classmethod
    def refusal(cls, model: type[Recommender], loss: Any) -> str | None:
        """Why this framework makes no sense with these classes, if it does not."""
        if cls is Framework or model.learns:
            return None
        return "the model has nothing to train. Use framework=original"

    def prepare(self, data: TrainingData) -> None:
        """Compute statistics of the training rows, once, before training."""

    def start_epoch(self, epoch: int) -> None:
        """Set up whatever depends on the epoch, counted from 0. A resumed run starts here."""

    def encode(self, users: Tensor, history: History) -> Any:
        return self.model.encode(users, history)

    def score(self, state: Any, items: Tensor) -> Tensor:
        return self.model.score(state, items)

    def objective(self, batch: Batch) -> Tensor:
        state = self.encode(batch.users, batch.history)
        return self.row_losses(state, batch).mean() + self.regulariser(state, batch)

    def rank_scores(self, users: Tensor, history: History, items: Tensor) -> Tensor:
        """The scores that evaluation and recommendation rank by."""
        return self.score(self.encode(users, history), items)

    def calibrate(self, compare: Callable[[Scorer], list[float]]) -> dict[str, float]:
        """Choose inference settings before each validation, and return them for the record.

        `compare` takes a scorer whose scores are [options, rows, n], and gives each option's
        validation value of `training.monitor`.
        """
        return {}

    def choose(
        self,
        name: str,
        options: Sequence[float],
        scorer: Callable[..., Tensor],
        compare: Callable[[Scorer], list[float]],
    ) -> dict[str, float]:
        """For `calibrate`: set the buffer `name` to the best option, the first among equals.

        `scorer` takes the options as [options, 1, 1], under that name.
        """
        best = 0
        if len(options) > 1:
            values = self.get_buffer(name).new_tensor(options)[:, None, None]
            qualities = compare(partial(scorer, **{name: values}))
            best = qualities.index(max(qualities))
        self.get_buffer(name).fill_(options[best])
        return {name: float(options[best])}

    @property
    def warmup_epochs(self) -> int:
        """Epochs before the method takes effect. None of them can be the best one."""
        return 0

    @property
    def needs_original(self) -> bool:
        """Whether the runner should pass a finished Original run's model to `use_original`."""
        return False

    def use_original(self, model: Recommender) -> None:
        raise NotImplementedError

    @torch.no_grad()
    def forget_users(self) -> None:
        """Make every user the average one, to serve people whom training never saw."""
        for table in self.modules():
            if isinstance(table, UserTable):
                table.weight.copy_(table.weight.mean(0))

    def ranking_loss(
        self, score: Callable[[Any, Tensor], Tensor], state: Any, batch: Batch
    ) -> Tensor:
        """[rows] values of the run's configured loss."""
        return self.loss.of_batch(partial(score, state), batch)

    def row_losses(self, state: Any, batch: Batch) -> Tensor:
        """`ranking_loss` of `self.score`, for a state that comes straight from `self.encode`.

        Where all of a user's rows have one state, their negatives are scored only once.
        """
        stretches = batch.history.stretches
        if not (self._pools and stretches and len(batch.negatives) == 1):
            return self.ranking_loss(self.score, state, batch)
        count = len(stretches)
        negatives = self.score(tree_map(lambda part: part[:count], state), batch.negatives)
        pooled = self.loss.pooled(negatives, batch.offsets)
        if negatives.shape[1] == self.model.sizes.n_items:  # the whole catalogue, in order
            cells = stretches.owners * negatives.shape[1] + batch.targets
            targets = gather_rows(negatives.flatten(), cells)
        else:
            targets = self.score(state, batch.targets[:, None])[:, 0]
        return self.loss(targets, *map(batch.for_all_rows, pooled))

    def regulariser(self, state: Any, batch: Batch) -> Tensor | float:
        negatives = batch.negatives[:, 0].expand_as(batch.targets)
        return self.model.regulariser(state, torch.stack([batch.targets, negatives], 1))

    def track(self, name: str, value: Tensor) -> None:
        """Log the epoch's mean of a scalar as `train/<name>`, without waiting for the device."""
        self._tracked[name].append(value.detach())

    def epoch_means(self) -> dict[str, float]:
        return {
            name: torch.stack(values).cpu().double().mean().item()
            for name, values in self._tracked.items()
        }

    def attach(
        self,
        data: TrainingData,
        training: TrainingSettings,
        seed: int,
        original: Recommender | None = None,
    ) -> None:
        """Called by the runner, with the module already on the data's device."""
        self.data = data
        self._settings = training
        self._seed = seed
        self.batching = _batching(self, training, data)
        # A user's own scores may depend on a row in any way.
        hooks = (type(self).encode, type(self).score, type(self).ranking_loss)
        built_in = all(hook.__module__.startswith("ccfexp.") for hook in hooks)
        self._pools = built_in and self.model.shares == "user" and not self.loss.pointwise
        if training.init_std is None:
            self.model.initialise(data)
        else:
            _redraw(self, training.init_std, seed)
        self.generator = torch_stream(seed, "prepare", device=self.device)
        self.model.prepare(data)
        self.loss.prepare(data)
        if original is not None:
            self.use_original(original)
        self.prepare(data)

    def epoch_batches(self, epoch: int) -> Iterator[Batch]:
        """Every stream is seeded by the epoch, so a checkpoint needs no random state."""
        self._tracked.clear()
        torch.manual_seed(derive_seed(self._seed, "dropout", epoch))
        self.generator = torch_stream(self._seed, "framework", epoch, device=self.device)
        self.start_epoch(epoch)
        generator = torch_stream(self._seed, "batches", epoch, device=self.device)
        yield from self.data.batches(self.batching, generator, self.strata)

    def train_dataloader(self) -> Loader:
        def epoch() -> Iterator[Batch]:  # Lightning starts a loader before it restores the epoch
            yield from self.epoch_batches(self.current_epoch)

        return Loader(self.data.steps(self.batching), epoch)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        loss = self.objective(batch)
        self.track("loss", loss)
        return loss * len(batch.users) if self._settings.sum_loss else loss

    def validation_step(self, split: SplitEvaluation, batch_idx: int) -> dict[str, Any]:
        chosen = self.calibrate(partial(split.compare, metric=self._settings.monitor))
        return self.test_step(split, batch_idx) | {"metrics": chosen}

    def test_step(self, split: SplitEvaluation, batch_idx: int) -> dict[str, Any]:
        offsets = self.loss.user_offsets()
        rankings = split.rank(self.rank_scores, None if offsets is None else offsets.cpu().numpy())
        return {"rankings": rankings, "metrics": {}}

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Any:
        return batch

    def configure_optimizers(self) -> Any:
        return self.make_optimizer(self.named_parameters())

    def make_optimizer(self, named: Iterable[tuple[str, nn.Parameter]]) -> torch.optim.Optimizer:
        """One with the run's `training.*` settings, for any part of the parameters."""
        settings = self._settings
        decayed: list[nn.Parameter] = []
        plain: list[nn.Parameter] = []
        for name, parameter in named:
            (decayed if parameter.dim() > 1 and "bias" not in name else plain).append(parameter)
        groups: Any = [{"params": decayed}, {"params": plain, "weight_decay": 0}]
        optimizer = torch.optim.AdamW if settings.optimizer == "adamw" else torch.optim.Adam
        return optimizer(
            groups, settings.lr, weight_decay=settings.weight_decay, fused=can_fuse(self)
        )


def _batching(module: Framework, training: TrainingSettings, data: TrainingData) -> Batching:
    model, popularity = module.model, module.loss.popularity
    longest = {"row": 1, "stretch": model.history_length, "user": _LONGEST_STRETCH}[model.shares]
    if (training.stretch or 1) > longest:
        raise SettingError(
            f"training.stretch={training.stretch}: this model takes at most {longest}."
        )
    size = training.rows_per_batch(len(data), model.sizes.table_rows)
    cuts = model.shares == "stretch"
    usual = longest if cuts else min(longest, 1 if data.is_tiny else _USUAL_STRETCH)
    return Batching(
        size,
        1 if data.has_dislikes else training.negatives,  # a model's regulariser may want one
        training.shared_negatives,
        training.stretch or usual,
        cuts,
        popularity,
    )


@torch.no_grad()
def _redraw(module: nn.Module, std: float, seed: int) -> None:
    for name, part in module.named_modules():
        if isinstance(part, nn.Linear) or (isinstance(part, Embedding) and part.std):
            generator = torch_stream(seed, "redraw", name, device=part.weight.device)
            for parameter in part.parameters():
                parameter.normal_(0, std, generator=generator)
