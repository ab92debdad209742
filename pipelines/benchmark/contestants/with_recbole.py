"""RecBole's SASRec."""

import sys
import time
from contextlib import chdir
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import contest
import numpy as np
import pandas as pd
import torch
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.model.sequential_recommender import SASRec

_SETTINGS = {
    "hidden_size": contest.WIDTH,
    "inner_size": contest.WIDTH,
    "n_layers": contest.BLOCKS,
    "n_heads": contest.HEADS,
    "MAX_ITEM_LIST_LENGTH": contest.LENGTH,
    "hidden_dropout_prob": contest.DROPOUT,
    "train_batch_size": 256,
    "neg_sampling": None,
    "load_col": {"inter": ["user_id", "item_id", "timestamp"]},
    "data_path": ".",
    "use_gpu": False,
}


def speed(events: pd.DataFrame) -> dict[str, float]:
    del sys.argv[1:]  # RecBole would read them as settings
    with TemporaryDirectory() as folder, chdir(folder):
        Path("log").mkdir()
        header = ["user_id:token", "item_id:token", "timestamp:float"]
        events[["user_id", "item_id", "position"]].to_csv("log/log.inter", sep="\t", header=header, index=False)
        config = Config(model="SASRec", dataset="log", config_dict=_SETTINGS)
        batches = data_preparation(config, create_dataset(config))[0]
    model = SASRec(config, batches.dataset)
    optimizer, clock = torch.optim.Adam(model.parameters()), []
    for batch in islice(batches, contest.TIMED_STEPS + 1):
        optimizer.zero_grad()
        model.calculate_loss(batch).backward()
        optimizer.step()
        clock.append(time.perf_counter())
    return {"epoch_seconds": median(np.diff(clock)) * len(batches)}


if __name__ == "__main__":
    contest.compete(speed)
