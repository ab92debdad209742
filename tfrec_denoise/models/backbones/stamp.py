"""STAMP (Liu et al., KDD 2018)."""

from typing import Any, ClassVar

import tensorflow as tf

from tfrec_denoise.layers.linear import Linear
from tfrec_denoise.layers.pooling import GatedPooling
from tfrec_denoise.layers.randomness import dropout
from tfrec_denoise.layers.sequences import last, mean
from tfrec_denoise.models.backbones.base import Backbone, BackboneConfig


class STAMPConfig(BackboneConfig):
    paper: ClassVar[dict[str, Any]] = {"dropout": 0.0}


class STAMP(Backbone):
    """The product of a general interest, found by attention, and the last click."""

    config_class = STAMPConfig

    def build(self, items_shape: tuple[int, ...]) -> None:
        width = self.config.width
        self.pooling = GatedPooling()
        self.general = Linear(width)
        self.current = Linear(width)

    def call(self, items: tf.Tensor, lengths: tf.Tensor, user: tf.Tensor, training: bool = False) -> tf.Tensor:
        items = dropout(items, self.config.dropout, training)
        latest = last(items, lengths)
        average = mean(items, lengths)
        interest = self.pooling(items, tf.concat([latest, average], 1), lengths) + average
        return tf.tanh(self.general(interest)) * tf.tanh(self.current(latest))
