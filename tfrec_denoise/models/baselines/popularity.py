"""The same items for everyone."""

from typing import Any, ClassVar

import tensorflow as tf

from tfrec_denoise.models.base import Recommender
from tfrec_denoise.models.config import ModelConfig
from tfrec_denoise.scoring.histories import Histories


class PopularityConfig(ModelConfig):
    defaults: ClassVar[dict[str, Any]] = {"transitions": False}


class Popularity(Recommender):
    """Scores each item by its number of training events."""

    config_class = PopularityConfig

    def item_matrix(self) -> tf.Tensor:
        return self.item_counts.value[:, None]

    def encode(self, histories: Histories, training: bool = False) -> tf.Tensor:
        return tf.ones([tf.size(histories.user), 1])
