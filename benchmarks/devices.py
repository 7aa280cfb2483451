"""A GPU against the same machine's CPU, at the defaults: python -m benchmarks.devices"""

import tempfile
from pathlib import Path
from statistics import median

from benchmarks.common import ml1m, run, show

_SHORT = ("trainer.max_epochs=3", "training.patience=null")
_CASES = [
    ("ML-100K", "mf", "original"),
    ("ML-100K", "gru4rec", "ccf_r1r"),
    ("ML-100K", "ncr", "ccf_r1r"),
    ("ML-1M", "mf", "original"),
    ("ML-1M", "lightgcn", "original"),
    ("ML-1M", "gru4rec", "original"),
    ("ML-1M", "sasrec", "original"),
]
_DEVICES = ("threads=2", "trainer.accelerator=gpu threads=2")


def _epoch_and_quality(folder: Path, *settings: str) -> tuple[float, float]:
    """The median epoch leaves out the first, in which a GPU starts up."""
    record = run(folder, *settings, *_SHORT)
    epochs = (row["seconds/train"] + row["seconds/valid"] for row in record.folder.read_epochs())
    return median(epochs), record.result["valid"]["ndcg@10"]


def main(folder: Path) -> None:
    datasets, rows = {"ML-100K": ["dataset=ml100k"], "ML-1M": ml1m(folder)}, []
    for dataset, model, framework in _CASES:
        settings = [*datasets[dataset], f"model={model}", f"framework={framework}"]
        (cpu, cpu_quality), (gpu, gpu_quality) = (
            _epoch_and_quality(folder, *settings, *device.split()) for device in _DEVICES
        )
        times = [f"{cpu:.2f} s", f"{gpu:.2f} s", f"{cpu / gpu:.1f}"]
        qualities = [f"{cpu_quality:.3f}", f"{gpu_quality:.3f}"]
        rows.append([f"{dataset}, {model}, {framework}", *times, *qualities])
    header = ["An epoch with its validation", "CPU", "GPU", "Times faster"]
    show("devices", [*header, "nDCG@10, CPU", "nDCG@10, GPU"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
