"""The same items for everyone."""

import tensorflow as tf

from tfrec_denoise.models.base import Recommender
from tfrec_denoise.models.config import ModelConfig


class PopularityConfig(ModelConfig):
    transitions: bool = False


class Popularity(Recommender):
    """Scores each item by its number of training events."""

    config_class = PopularityConfig

    def item_matrix(self) -> tf.Tensor:
        return self.item_counts.value[:, None]

    def call(self, history: tf.Tensor, user: tf.Tensor) -> tf.Tensor:
        return tf.ones([tf.shape(history)[0], 1])
