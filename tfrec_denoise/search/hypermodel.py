"""Any model as a Keras Tuner `HyperModel`."""

import gc
from pathlib import Path
from typing import Any

import keras
import keras_tuner
from tensorflow.python.framework import ops

from tfrec_denoise.data import Log
from tfrec_denoise.data.split import split_log
from tfrec_denoise.evaluation.metrics import summarize
from tfrec_denoise.models.config import ModelConfig
from tfrec_denoise.models.factory import make_config
from tfrec_denoise.search.space import Space
from tfrec_denoise.training.checkpoint import Checkpoint, identity_of
from tfrec_denoise.training.stages import Fitting


def release_graphs() -> None:
    """Free finished trials. TensorFlow registers every traced custom gradient for good, graph and all."""
    registry = ops._gradient_registry._registry
    for name in [name for name in registry if name.startswith("CustomGradient-")]:
        del registry[name]
    keras.backend.clear_session(free_memory=False)
    gc.collect()


class RecommenderHyperModel(keras_tuner.HyperModel):
    """Trains through the same loop as `fit`, and reports validation metrics. It never reads a test event.

    Args:
        log: a loaded log. It is split once, and trials share the graphs and counts derived from it.
        space: for each setting, a list of values or `{"min": ..., "max": ..., "log": ...}`.
        **settings: `model`, and the settings that all trials share.
    """

    def __init__(self, log: Log, space: dict[str, Any] | None = None, **settings: Any) -> None:
        super().__init__()
        self.settings = settings
        self.begun: dict[str, Any] | None = None  # the stored settings of a search that is resumed
        self.start = make_config(**settings)
        self.split = split_log(log, self.start.split, self.start.held_out_share).checked()
        self.space = Space.default(self.start, set(settings)) if space is None else Space.checked(space, self.start)

    def config_of(self, hp: keras_tuner.HyperParameters) -> ModelConfig:
        return self.completed(make_config(**self.settings | self.space.declare(hp)))

    def completed(self, config: ModelConfig) -> ModelConfig:
        return config.continuing(self.begun).adapted(self.split)

    def build(self, hp: keras_tuner.HyperParameters, checkpoint: Path | None = None) -> keras.Model:
        self._fitting = None
        release_graphs()
        config = self.config_of(hp)
        kept = Checkpoint(checkpoint, identity_of(config, self.split)) if checkpoint else None
        self._fitting = Fitting(config, self.split, checkpoint=kept)
        return self._fitting.model

    def fit(
        self, hp: keras_tuner.HyperParameters, model: keras.Model, epochs: int | None = None, **_: Any
    ) -> dict[str, float]:
        fitting = self._fitting
        assert fitting is not None and fitting.model is model, "`fit` takes the model that `build` made last."
        fitting.search(epochs)
        fitting.save()
        fitting.best_weights()
        return summarize(fitting.ranker(fitting.monitored))
