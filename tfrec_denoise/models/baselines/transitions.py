"""Counts alone: what a network has to beat."""

from typing import Any, ClassVar

import tensorflow as tf

from tfrec_denoise.models.base import Recommender
from tfrec_denoise.models.config import ModelConfig


class TransitionsConfig(ModelConfig):
    paper: ClassVar[dict[str, Any]] = {"transitions": True}


class Transitions(Recommender):
    """The sparse term that `best` adds to every network, with nothing beside it."""

    config_class = TransitionsConfig

    def item_matrix(self) -> tf.Tensor:
        return tf.zeros([self.num_items + 1, 1])

    def call(self, history: tf.Tensor, user: tf.Tensor) -> tf.Tensor:
        return tf.zeros([tf.shape(history)[0], 1])
