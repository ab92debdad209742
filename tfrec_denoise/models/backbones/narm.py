"""NARM (Li et al., CIKM 2017)."""

from typing import Any, ClassVar

import tensorflow as tf

from tfrec_denoise.config import Share
from tfrec_denoise.layers.linear import Linear
from tfrec_denoise.layers.pooling import GatedPooling
from tfrec_denoise.layers.randomness import dropout
from tfrec_denoise.layers.recurrent import gru
from tfrec_denoise.layers.sequences import last
from tfrec_denoise.models.backbones.base import Backbone, BackboneConfig


class NARMConfig(BackboneConfig):
    output_dropout: Share = 0.5
    """Dropout before the last projection."""

    defaults: ClassVar[dict[str, Any]] = {"dropout": 0.25}


class NARM(Backbone):
    """A GRU's last state, beside the sum of its states weighted by their bearing on the last."""

    config_class = NARMConfig

    def build(self, items_shape: tuple[int, ...]) -> None:
        width = self.config.width
        self.gru = gru(width)
        self.pooling = GatedPooling()
        self.project = Linear(width, use_bias=False)

    def call(self, items: tf.Tensor, lengths: tf.Tensor, user: tf.Tensor, training: bool = False) -> tf.Tensor:
        states = self.gru(dropout(items, self.config.dropout, training))
        final = last(states, lengths)
        purpose = self.pooling(states, final, lengths)
        return self.project(dropout(tf.concat([purpose, final], 1), self.config.output_dropout, training))
