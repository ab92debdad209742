"""Counts alone: what a network has to beat."""

from typing import Any, ClassVar

import tensorflow as tf

from tfrec_denoise.models.base import Recommender
from tfrec_denoise.models.config import ModelConfig
from tfrec_denoise.scoring.histories import Histories


class TransitionsConfig(ModelConfig):
    paper: ClassVar[dict[str, Any]] = {"transitions": True}


class Transitions(Recommender):
    """The counted terms that `best` adds to every network, with nothing beside them."""

    config_class = TransitionsConfig

    def item_matrix(self) -> tf.Tensor:
        return tf.zeros([self.num_items + 1, 1])

    def encode(self, histories: Histories, training: bool = False) -> tf.Tensor:
        return tf.zeros([tf.size(histories.user), 1])
