"""RecTools' SASRec."""

import time
from statistics import median
from typing import Any

import contest
import numpy as np
import pandas as pd
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import LambdaCallback
from rectools.dataset import Dataset
from rectools.models import SASRecModel

_EPOCHS_BETWEEN_TESTS = 5
_QUIET = {"accelerator": "cpu", "logger": False, "enable_checkpointing": False, "enable_progress_bar": False}


def _dataset(events: pd.DataFrame, part: int) -> Dataset:
    events = events[events["part"] <= part]
    return Dataset.construct(events.assign(weight=1, datetime=pd.to_datetime(events["position"], unit="s")))


def _model(trainer: dict[str, Any], **settings: Any) -> SASRecModel:
    return SASRecModel(
        n_factors=contest.WIDTH,
        n_blocks=contest.BLOCKS,
        n_heads=contest.HEADS,
        session_max_len=contest.LENGTH,
        dropout_rate=contest.DROPOUT,
        batch_size=128,
        get_trainer_func=lambda: Trainer(enable_model_summary=False, **_QUIET, **trainer),
        **settings,
    )


def accuracy(events: pd.DataFrame) -> dict[str, float]:
    training, histories = _dataset(events, contest.TRAIN), _dataset(events, contest.VALID)
    model, users = _model({"max_epochs": _EPOCHS_BETWEEN_TESTS}), events["user_id"].unique()
    return contest.race(
        lambda: model.fit_partial(training, _EPOCHS_BETWEEN_TESTS, _EPOCHS_BETWEEN_TESTS),
        lambda: contest.ndcg_of(model.recommend(users, histories, k=10, filter_viewed=True), events),
    )


def speed(events: pd.DataFrame) -> dict[str, float]:
    clock: list[float] = []
    stopwatch = LambdaCallback(on_train_batch_end=lambda *_: clock.append(time.perf_counter()))
    trainer = {"max_steps": contest.TIMED_STEPS + 1, "callbacks": [stopwatch]}
    model = _model(trainer, loss="sampled_softmax", n_negatives=256).fit(_dataset(events, contest.TRAIN))
    histories, users = _dataset(events, contest.TEST), events["user_id"].unique()
    lists = (contest.seconds_of(lambda: model.recommend(users, histories, k=10, filter_viewed=True)) for _ in range(3))
    return {
        "epoch_seconds": median(np.diff(clock)) * len(model.data_preparator.get_dataloader_train()),
        "recommending_seconds": median(lists),
    }


if __name__ == "__main__":
    contest.compete(accuracy, speed)
