"""The one evaluator: it turns any scorer into ranks and lists, a few users at a time."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from ccfexp.data.dataset import Holdout, Log
from ccfexp.data.history import History, Timeline
from ccfexp.data.ragged import Ragged, spans
from ccfexp.errors import RunError
from ccfexp.evaluation.ranking import Rankings, Standing

# (users [rows], their histories, items [rows, n] or [1, n]) -> scores [rows, n]
Scorer = Callable[[Tensor, History, Tensor], Tensor]
_SCORES_AT_ONCE = 4_000_000  # twice as many save little time, and fragment the heap
_MOST_USERS_AT_ONCE = 2048
_GROUP, _WORTH_GROUPING = 16, 8


class Evaluator:
    """Scores users from their histories up to `ends`, the log row at which each one stops.

    With `reads`, the scorer gets the whole of that log instead, and the real one only hides items.
    """

    def __init__(
        self,
        log: Log,
        ends: np.ndarray,
        n_items: int,
        history_length: int,
        batch_size: int | None = None,
        device: torch.device | None = None,
        reads: Log | None = None,
    ) -> None:
        self._log = log
        self._ends = ends
        self._device = device
        self._timeline = Timeline(reads or log, history_length, device)
        self._read_ends = reads.offsets[1:] if reads else ends
        self._catalogue = torch.arange(n_items, device=device)[None]
        fitting = min(_MOST_USERS_AT_ONCE, max(16, _SCORES_AT_ONCE // n_items))
        self._batch_size = batch_size or fitting

    def rank(
        self,
        scorer: Scorer,
        holdout: Holdout,
        listed: np.ndarray,
        depth: int,
        open_depth: int = 0,
        keep_scores: bool = False,
    ) -> Rankings:
        """One pass over the catalogue gives everything that the metrics need of `listed` users."""
        unseen_lists = np.full((len(self._ends), depth), -1, np.int32)
        open_lists = np.full((len(self._ends), open_depth), -1, np.int32)
        sampled, full, kept = [], [], []
        for users in self._chunks(listed):
            scores = self._score(scorer, users, self._catalogue)
            if open_depth:
                open_lists[users] = _top(scores, open_depth)[1].cpu().numpy()
            candidates = _Candidates(holdout, users, self._device)
            sampled.append(candidates.standing(own := scores.gather(1, candidates.items), depth))
            if keep_scores:
                kept.append(candidates.unpadded(own))
            self._hide_seen(scores, users)
            values, items = _top(scores, depth)
            unseen_lists[users, : items.shape[1]] = items.cpu().numpy()
            full.append(candidates.full_standing(scores, values))
        sides = None
        if keep_scores:
            targets, negatives = map(np.concatenate, zip(*kept, strict=True))
            sides = (
                Ragged(holdout.targets.take(listed).offsets, targets),
                Ragged(holdout.negatives.take(listed).offsets, negatives),
            )
        return Rankings(
            Standing.concatenate(sampled),
            Standing.concatenate(full),
            unseen_lists,
            open_lists,
            sides,
        )

    def rank_options(
        self, scorer: Scorer, holdout: Holdout, judged: np.ndarray, depth: int, full: bool
    ) -> list[Standing]:
        """One kind of standing, for each option of a scorer that gives [options, rows, n]."""
        parts: list[list[Standing]] = []
        for users in self._chunks(judged):
            candidates = _Candidates(holdout, users, self._device)
            parts.append([])
            for scores in self._score(scorer, users, self._catalogue if full else candidates.items):
                if full:
                    self._hide_seen(scores, users)
                    parts[-1].append(candidates.full_standing(scores, _top(scores, depth)[0]))
                else:
                    parts[-1].append(candidates.standing(scores, depth))
        return [Standing.concatenate(option) for option in zip(*parts, strict=True)]

    def top_items(
        self, scorer: Scorer, users: np.ndarray, k: int, hide_seen: bool
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Chunks of (users, items, scores); -1 pads a list that runs out of items."""
        for chunk in self._chunks(users):
            scores = self._score(scorer, chunk, self._catalogue)
            if hide_seen:
                self._hide_seen(scores, chunk)
            values, items = _top(scores, k)
            yield chunk, items.cpu().numpy(), values.cpu().numpy()

    def _chunks(self, users: np.ndarray) -> list[np.ndarray]:
        return np.split(users, range(self._batch_size, len(users), self._batch_size))

    @torch.no_grad()
    def _score(self, scorer: Scorer, users: np.ndarray, items: Tensor) -> Tensor:
        rows = torch.as_tensor(users, device=self._device)
        ends = torch.as_tensor(self._read_ends[users], device=self._device)
        with torch.autocast(rows.device.type, enabled=False):  # rounded scores would tie
            scores = scorer(rows, self._timeline.before(rows, ends), items)
        if scores.shape[-2:] != (expected := (len(users), items.shape[1])):
            raise RunError(f"The model gave scores of shape {tuple(scores.shape)}, not {expected}.")
        if not torch.stack(scores.aminmax()).isfinite().all():
            raise RunError("The model gave NaN or infinite scores.")
        return scores.float().contiguous()

    def _hide_seen(self, scores: Tensor, users: np.ndarray) -> None:
        rows, positions = spans(self._log.offsets[users], self._ends[users])
        if self._log.hides is not None:
            hiding = self._log.hides[positions]
            rows, positions = rows[hiding], positions[hiding]
        cells = torch.as_tensor(rows * scores.shape[1] + self._log.items[positions])
        scores.view(-1).index_fill_(0, cells.to(scores.device), -torch.inf)


def standing(
    scores: Tensor, top: Tensor, rows: Tensor, targets: Tensor, users: np.ndarray
) -> Standing:
    """Where the scores `targets` stand in their `rows` of `scores`, given each row's `top` values.

    A score of minus infinity is hidden, so a hidden target is never found.
    """
    leaders = top[rows]
    above = (leaders > targets[:, None]).sum(1)
    tied = (leaders == targets[:, None]).sum(1)
    # Only a tie with the last of the top values can go on beyond them.
    at_edge = (leaders[:, -1] == targets).nonzero()[:, 0]
    edge_rows, inverse = rows[at_edge].unique(return_inverse=True)
    tied[at_edge] = (scores[edge_rows] == top[edge_rows, -1:]).sum(1)[inverse]
    above[targets == -torch.inf] = torch.iinfo(torch.int32).max
    return Standing(users[rows.cpu().numpy()], above.cpu().numpy(), tied.clamp(min=1).cpu().numpy())


def _top(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    rows, n = scores.shape
    if n < _WORTH_GROUPING * _GROUP * k:
        values, items = scores.topk(min(k, n))
    else:
        # The k best lie in the k groups with the highest maxima, and a maximum is far cheaper than
        # a selection. Group g is the columns g, g + groups, and so on; leftovers all compete.
        groups = n // _GROUP
        leaders = scores[:, : groups * _GROUP].unflatten(1, (_GROUP, groups)).amax(1)
        members = torch.arange(_GROUP, device=scores.device)[:, None] * groups
        columns = (members + leaders.topk(k, sorted=False).indices[:, None]).flatten(1)
        leftover = torch.arange(groups * _GROUP, n, device=scores.device).expand(rows, -1)
        columns = torch.cat([columns, leftover], 1)
        values, places = scores.gather(1, columns).topk(k)
        items = columns.gather(1, places)
    return values, items.masked_fill(values == -torch.inf, -1)


class _Candidates:
    """A chunk's targets followed by its negatives, as one padded [users, n] table."""

    def __init__(self, holdout: Holdout, users: np.ndarray, device: torch.device | None) -> None:
        targets = torch.as_tensor(holdout.targets.take(users).padded(), device=device)
        negatives = torch.as_tensor(holdout.negatives.take(users).padded(), device=device)
        table = torch.cat([targets, negatives, targets.new_full((len(users), 1), -1)], 1)
        self._users, self._first_negative = users, targets.shape[1]
        self._padding = table < 0
        self.items = table.clamp(min=0)
        self.target_rows, self._target_columns = (targets >= 0).nonzero(as_tuple=True)
        self.targets = targets[self.target_rows, self._target_columns]

    def unpadded(self, scores: Tensor) -> list[np.ndarray]:
        """The targets' scores and the negatives', user after user."""
        sides = (slice(self._first_negative), slice(self._first_negative, None))
        return [scores[:, side][~self._padding[:, side]].cpu().numpy() for side in sides]

    def standing(self, scores: Tensor, depth: int) -> Standing:
        scores = scores.masked_fill(self._padding, -torch.inf)
        targets = scores[self.target_rows, self._target_columns]
        return standing(scores, _top(scores, depth)[0], self.target_rows, targets, self._users)

    def full_standing(self, scores: Tensor, top: Tensor) -> Standing:
        """From the whole catalogue's scores and their `top` values."""
        targets = scores[self.target_rows, self.targets]
        return standing(scores, top, self.target_rows, targets, self._users)
