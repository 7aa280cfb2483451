import os
from pathlib import Path

import pytest
from hypothesis import settings

# Tests talk only to loopback, and share two cores between the workers.
os.environ.update(
    WANDB_MODE="offline",
    WANDB_ERROR_REPORTING="false",
    WANDB_BASE_URL="http://127.0.0.1:9",
    OMP_NUM_THREADS="1",
    COLUMNS="200",
)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

REAL_DATA = os.environ.get("CCFEXP_DATA_DIR") and Path(os.environ["CCFEXP_DATA_DIR"]).resolve()


@pytest.fixture(scope="session")
def real_data():
    """real_data("ml-100k") is the data folder, or skips the test if that set is not in it."""

    def folder_with(name):
        if not (REAL_DATA and (REAL_DATA / name).is_dir()):
            pytest.skip(f"needs the {name} data in $CCFEXP_DATA_DIR")
        return REAL_DATA

    return folder_with
