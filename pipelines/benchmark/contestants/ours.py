"""This library's SASRec, without the transition counts that the peers lack."""

from functools import cache
from itertools import count
from statistics import median

import contest
import pandas as pd

import tfrec_denoise
from tfrec_denoise.data import Log
from tfrec_denoise.evaluation.held_out import EvaluationSet
from tfrec_denoise.evaluation.metrics import summarize
from tfrec_denoise.run.fitting import configure
from tfrec_denoise.training.stages import Stages

_SETTINGS = {
    "model": "sasrec",
    "width": contest.WIDTH,
    "inner_size": contest.WIDTH,
    "layers": contest.BLOCKS,
    "heads": contest.HEADS,
    "max_length": contest.LENGTH,
    "dropout": contest.DROPOUT,
    "seen_items": "remove",
    "transitions": False,
    "refit_for_test": False,
    "refit_for_serving": False,
}


def _log(events: pd.DataFrame) -> Log:
    return tfrec_denoise.load_log(events[["user_id", "item_id"]], min_user_events=5, min_item_events=5)


def accuracy(events: pd.DataFrame) -> dict[str, float]:
    settings, split = configure(_log(events), _SETTINGS)
    test = EvaluationSet.of(split, contest.TEST, settings.protocol)
    epochs = count(1)
    stages = cache(lambda: Stages(settings, split))  # building the model is on the clock
    return contest.race(
        lambda: stages().train(next(epochs)), lambda: summarize(stages().evaluator.ranks(test))["NDCG@10"]
    )


def speed(events: pd.DataFrame) -> dict[str, float]:
    run = tfrec_denoise.fit(_log(events), epochs=5, progress=False, **_SETTINGS)
    return {
        "epoch_seconds": run.metrics["timing"]["seconds_per_epoch"],
        "recommending_seconds": median(contest.seconds_of(run.recommend_users) for _ in range(3)),
    }


if __name__ == "__main__":
    contest.compete(accuracy, speed)
