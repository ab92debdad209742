"""The figures of a finished training, beside those of the count baselines."""

import gc
import time
from typing import Any

import numpy as np

from tfrec_denoise.data.batches import predicting
from tfrec_denoise.data.interactions import padded
from tfrec_denoise.data.log import Log
from tfrec_denoise.data.split import STAGES, TRAIN, VALID, Split
from tfrec_denoise.evaluation.metrics import summarize
from tfrec_denoise.evaluation.ranking import Cases
from tfrec_denoise.evaluation.results import Evaluation
from tfrec_denoise.models.base import Recommender
from tfrec_denoise.models.config import ModelConfig, Protocol
from tfrec_denoise.models.factory import make_config
from tfrec_denoise.models.weights import Weights, set_weights
from tfrec_denoise.training.stages import Fitting

BASELINES = ("popularity", "transitions")
_HISTORIES_FOR_SHARE = 512


def measure(fitting: Fitting, weights: dict[str, Weights], log: Log, test: Cases) -> dict[str, Any]:
    """The content of `metrics.json`, but for the baselines."""
    config, split = fitting.config, fitting.split
    if len(weights) > 1:  # a refit has moved the model on
        set_weights(fitting.model, weights[STAGES[TRAIN]])
    figures = {"valid": summarize(fitting.ranker(Cases.of(split, VALID, config)))}
    if config.refit_for_test:
        figures["test_before_refit"] = summarize(fitting.ranker(test))
        set_weights(fitting.model, weights[STAGES[VALID]])
    started = time.perf_counter()
    evaluation = Evaluation(config, log, test, fitting.ranker(test))
    evaluation_seconds = time.perf_counter() - started

    epochs = [record for record in fitting.state.history if record["stage"] == STAGES[TRAIN]]
    return evaluation.metrics | {
        **figures,
        "noise": _noise(fitting.model, test),
        "best_epoch": fitting.state.best_epoch,
        "timing": {
            "seconds_per_step": float(np.median([record["seconds_per_step"] for record in epochs] or 0)),
            "seconds_per_epoch": float(np.median([record["seconds"] for record in epochs] or 0)),
            "evaluation_seconds": evaluation_seconds,
        },
    }


def _noise(model: Recommender, test: Cases) -> dict[str, float]:
    """The share of events that a denoising model drops, in a sample of the test histories."""
    sample = test.targets[:: len(test.targets) // _HISTORIES_FOR_SHARE + 1]
    examples = predicting(test.events, sample, model.config.max_length)
    history = padded(test.events.items, examples.starts, examples.stops)
    signals = model.signals(history, test.events.users[sample])
    return {"share_dropped": float(np.sum(signals["dropped"]) / np.count_nonzero(history))} if signals else {}


def measure_baselines(config: ModelConfig, split: Split, test: Cases) -> dict[str, dict[str, float]]:
    """The count models' test figures, from the same events and under the same protocol."""
    shared = config.model_dump(include={*Protocol.model_fields, "refit_for_test"})

    def figures(name: str) -> dict[str, float]:
        fitting = Fitting(make_config(name, **shared, refit_for_serving=False), split)
        fitting.run()
        return summarize(fitting.ranker(test))

    baselines = {name: figures(name) for name in BASELINES if name != config.model}
    gc.collect()  # models refer to themselves, and the real one is about to need their memory
    return baselines
