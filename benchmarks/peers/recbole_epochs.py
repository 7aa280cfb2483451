"""Train a RecBole model on the exported split, and time each epoch.

Arguments: the model, the most epochs, the seed, the history length.
"""

import json
import sys
import time

import numpy as np
import torch
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.data.interaction import Interaction
from recbole.utils import get_model, get_trainer, init_seed

name, most_epochs, seed, length = sys.argv[1], *map(int, sys.argv[2:])
del sys.argv[1:]  # RecBole reads the command line itself
settings = {
    "data_path": ".",
    "benchmark_filename": ["train", "valid", "test"],
    "load_col": None,
    "alias_of_item_id": ["item_id_list"],
    "MAX_ITEM_LIST_LENGTH": length,
    "embedding_size": 64,
    "hidden_size": 64,
    "train_neg_sample_args": None,
    "eval_args": {"mode": "uni100", "order": "TO"},
    "metrics": ["NDCG"],
    "valid_metric": "NDCG@10",
    "use_gpu": False,
}
config = Config(name, "split", config_dict=settings)
init_seed(seed, True)
dataset = create_dataset(config)
train, valid, _ = data_preparation(config, dataset)
model = get_model(name)(config, train.dataset)
trainer = get_trainer(config["MODEL_TYPE"], name)(config, model)

# Quality is read on our candidates, with the target first. Items it never saw rank last.
known = dataset.field2token_id["item_id"]
candidates = torch.tensor(
    [[known.get(str(item), 0) for item in row] for row in np.load("valid.npz")["items"]]
)
rows = Interaction(valid.dataset.inter_feat.interaction)
owners = dataset.id2token("user_id", rows["user_id"].numpy()).astype(int)
candidates = candidates[np.searchsorted(np.load("valid.npz")["users"], owners)]


@torch.no_grad()
def ndcg() -> float:
    model.eval()
    scores = (
        model.full_sort_predict(rows).gather(1, candidates).masked_fill(candidates == 0, -torch.inf)
    )
    ahead = (scores[:, 1:] > scores[:, :1]).sum(1)
    return ((ahead < 10) / torch.log2(ahead + 2)).mean().item()


epochs = []
for epoch in range(most_epochs):
    started = time.perf_counter()
    trainer._train_epoch(train, epoch)
    trained = time.perf_counter()
    epochs.append(
        {"train": trained - started, "ndcg": ndcg(), "valid": time.perf_counter() - trained}
    )
    if epoch - np.argmax([row["ndcg"] for row in epochs]) >= config["stopping_step"]:
        break
started = time.perf_counter()
trainer.evaluate(valid, load_best_model=False)
print(
    json.dumps(
        {"rows": len(train.dataset), "epochs": epochs, "own_valid": time.perf_counter() - started}
    )
)
