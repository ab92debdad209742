"""What the contestants share. Each is a script, `python NAME.py TASK EVENTS.csv`, run in its library's environment."""

import json
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import pandas as pd

WIDTH, BLOCKS, HEADS, LENGTH, DROPOUT = 64, 2, 2, 50, 0.3
TIMED_STEPS = 20  # of a peer, whose epoch is then its median step times its number of steps
TRAIN, VALID, TEST = 0, 1, 2  # the values of the column `part`
_WANTED_NDCG = 0.088
_MOST_SECONDS = 400


def seconds_of(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def race(train_on: Callable[[], Any], test_ndcg: Callable[[], float]) -> dict[str, float]:
    """Train until the wanted NDCG@10 or the time limit. The clock stops while the model is tested."""
    spent = best = 0.0
    while best < _WANTED_NDCG and spent < _MOST_SECONDS:
        spent += seconds_of(train_on)
        best = max(best, test_ndcg())
    return {"training_seconds": spent, "ndcg": best}


def ndcg_of(lists: pd.DataFrame, events: pd.DataFrame) -> float:
    """From each user's top 10: `user_id`, `item_id` and `rank`."""
    targets = events[events["part"] == TEST]
    return float((1 / np.log2(1 + lists.merge(targets, on=["user_id", "item_id"])["rank"])).sum() / len(targets))


def compete(*tasks: Callable[[pd.DataFrame], dict[str, float]]) -> None:
    name, path = sys.argv[1:]
    with redirect_stdout(sys.stderr):
        figures = {task.__name__: task for task in tasks}[name](pd.read_csv(path))
    print(json.dumps(figures))
