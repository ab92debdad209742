"""NARM (Li et al., CIKM 2017)."""

import tensorflow as tf

from tfrec_denoise.config import Share
from tfrec_denoise.layers.linear import Linear
from tfrec_denoise.layers.randomness import dropout
from tfrec_denoise.layers.sequences import last, mask_of, weighted_sum
from tfrec_denoise.models.backbones.base import Backbone, BackboneConfig
from tfrec_denoise.models.backbones.gru4rec import gru


class NARMConfig(BackboneConfig):
    dropout: Share = 0.25
    output_dropout: Share = 0.5


class NARM(Backbone):
    """A GRU's last state, beside the sum of its states weighted by their bearing on the last."""

    config_class = NARMConfig

    def build(self, items_shape: tuple[int, ...]) -> None:
        width = self.config.width
        self.gru = gru(width)
        self.from_state = Linear(width, use_bias=False)
        self.from_last = Linear(width, use_bias=False)
        self.to_weight = Linear(1, use_bias=False)
        self.project = Linear(width, use_bias=False)

    def call(self, items: tf.Tensor, lengths: tf.Tensor, user: tf.Tensor, training: bool = False) -> tf.Tensor:
        states = self.gru(dropout(items, self.config.dropout, training))
        final = last(states, lengths)
        weights = self.to_weight(tf.sigmoid(self.from_state(states) + self.from_last(final)[:, None]))
        purpose = weighted_sum(states, weights[..., 0] * mask_of(states, lengths))
        return self.project(dropout(tf.concat([purpose, final], 1), self.config.output_dropout, training))
