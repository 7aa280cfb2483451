"""Train RecTools' SASRec on the exported split for some seconds. Validation is not timed."""

import json
import sys
import time

import numpy as np
import pandas as pd
import torch
from pytorch_lightning import Callback, Trainer
from rectools.dataset import Dataset
from rectools.models import SASRecModel

LENGTH = 200
budget, split = float(sys.argv[1]), np.load("split.npz")
users, items = split["users"], split["items"]
times = pd.to_datetime(np.arange(len(users)), unit="s")
log = pd.DataFrame({"user_id": users, "item_id": items, "weight": 1.0, "datetime": times})
ends = np.cumsum(lengths := np.bincount(users))
epochs = []


class Timing(Callback):
    def on_train_epoch_start(self, trainer, module):
        self.started = time.perf_counter()

    @torch.no_grad()
    def on_train_epoch_end(self, trainer, module):
        seconds, network = time.perf_counter() - self.started, module.torch_model.eval()
        known = model.data_preparator.item_id_map.to_internal
        numbers = torch.tensor([known.get(item, 0) for item in range(split["n_items"])])
        places = ends[:, None] - np.arange(LENGTH, 0, -1)
        windows = numbers[items[places]] * torch.tensor(places >= (ends - lengths)[:, None])
        table = network.item_model.get_all_embeddings()
        states = [network.encode_sessions({"x": x}, table)[:, -1] for x in windows.split(256)]
        scores = (torch.cat(states) @ table[numbers].T).masked_fill(numbers == 0, -torch.inf)
        scores[users, items] = -torch.inf
        scores = scores[split["valid_users"]]
        ahead = (scores > scores.gather(1, torch.tensor(split["targets"]).long()[:, None])).sum(1)
        epochs.append({"train": seconds, "ndcg": ((ahead < 10) / (ahead + 2).log2()).mean().item()})
        network.train()
        trainer.should_stop = sum(epoch["train"] for epoch in epochs) >= budget


def make_trainer():
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    return Trainer(accelerator="cpu", max_epochs=10_000, callbacks=[Timing()], **quiet)


model = SASRecModel(2, 2, 64, session_max_len=LENGTH, get_trainer_func=make_trainer)
model.fit(Dataset.construct(log))
print(json.dumps({"targets": int(np.minimum(lengths - 1, LENGTH).sum()), "epochs": epochs}))
