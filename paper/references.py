"""What the study measures without training: Figure 1(a), and Coat's item-mean floor."""

from pathlib import Path

import pandas as pd
import torch

from ccfexp import api
from ccfexp.evaluation.split import SplitEvaluation
from ccfexp.files import atomic_path
from ccfexp.recsys.experiment import prepared_data
from paper.design import Protocol, StudyRun
from paper.measure import plan

OBSERVED, FLOOR = "ml100k_observed.csv", "coat_floor.csv"
_PRIOR_RATINGS = (1, 3, 10, 30)


def write_references(protocols: dict[str, Protocol], runs_dir: Path, folder: Path) -> None:
    tables = {
        OBSERVED: _observed_paradox(runs_dir),
        FLOOR: _item_mean_floor(protocols["coat"].overrides, runs_dir),
    }
    for name, table in tables.items():
        with atomic_path(folder / name) as scratch:
            table.round(5).to_csv(scratch, index=False, lineterminator="\n")


def _observed_paradox(runs_dir: Path) -> pd.DataFrame:
    job = plan(StudyRun("ml100k", "pop"), (), runs_dir)
    source = job.data.source
    tables = source.read(job.data.files, job.settings.data_seed)
    audit = api.audit(
        ratings=tables.interactions,
        users=tables.users.rename_axis("user").reset_index(),
        attributes=source.attributes,
        cuts=source.cuts,
    )
    return audit.curve[["attribute", "k", "paradox_exposed", "paradox_exposed_null"]]


def _item_mean_floor(overrides: tuple[str, ...], runs_dir: Path) -> pd.DataFrame:
    """Each item's mean training rating, shrunk towards the overall mean by some prior ratings."""
    job = plan(StudyRun("coat", "pop"), overrides, runs_dir)
    settings, (dataset, _) = job.settings, prepared_data(job)
    ratings = job.data.source.read(job.data.files, settings.data_seed).interactions
    by_item = ratings.groupby(ratings["item"].astype(str))["rating"].agg(["sum", "count"])
    by_item = by_item.reindex(dataset.item_ids, fill_value=0)
    priors = torch.tensor(_PRIOR_RATINGS)[:, None]
    totals, counts = (torch.tensor(by_item[key].to_numpy()) for key in ("sum", "count"))
    means = ((totals + priors * ratings["rating"].mean()) / (counts + priors)).float()

    floor = pd.DataFrame({"prior_ratings": _PRIOR_RATINGS})
    for name, holdout in (("valid", dataset.valid), ("test", dataset.test)):
        split = SplitEvaluation(dataset, holdout, settings.evaluation, 1, settings.data_seed, False)
        floor[name] = split.compare(
            lambda users, history, items: means[:, items].expand(-1, len(users), -1).clone()
        )
    return floor
