"""FMLP-Rec (Zhou et al., WWW 2022)."""

from typing import Any, ClassVar

import keras
import tensorflow as tf

from tfrec_denoise.config import Depth
from tfrec_denoise.layers.normalization import LayerNorm
from tfrec_denoise.layers.randomness import dropout
from tfrec_denoise.layers.sequences import right_aligned
from tfrec_denoise.layers.transformer import STDDEV, FeedForward, PositionalInput
from tfrec_denoise.models.backbones.base import Backbone, BackboneConfig


class FMLPConfig(BackboneConfig):
    layers: Depth = 2
    """The number of blocks."""

    paper: ClassVar[dict[str, Any]] = {"dropout": 0.5}


class FrequencyFilter(keras.Layer):
    """Multiplies each dimension's spectrum along the sequence by a learnt complex filter."""

    def build(self, x_shape: tuple[int, ...]) -> None:
        _, self.length, width = x_shape
        self.filter = self.add_weight((2, width, self.length // 2 + 1), keras.initializers.RandomNormal(stddev=STDDEV))

    def call(self, x: tf.Tensor) -> tf.Tensor:
        spectrum = tf.signal.rfft(tf.transpose(x, [0, 2, 1]), [self.length]) * tf.complex(*tf.unstack(self.filter))
        return tf.transpose(tf.signal.irfft(spectrum, [self.length]), [0, 2, 1])


class FMLP(Backbone):
    """A Transformer with frequency filters in the place of attention, over a window of fixed length."""

    config_class = FMLPConfig

    def build(self, items_shape: tuple[int, ...]) -> None:
        config = self.config
        self.positional = PositionalInput(config.max_length, config.dropout)
        self.filters = [FrequencyFilter() for _ in range(config.layers)]
        self.norms = [LayerNorm() for _ in range(config.layers)]
        self.feed_forwards = [FeedForward(4 * config.width, config.dropout) for _ in range(config.layers)]

    def call(self, items: tf.Tensor, lengths: tf.Tensor, user: tf.Tensor, training: bool = False) -> tf.Tensor:
        x = self.positional(right_aligned(items, lengths, self.config.max_length), training=training)
        for frequency_filter, norm, feed_forward in zip(self.filters, self.norms, self.feed_forwards, strict=True):
            x = norm(x + dropout(frequency_filter(x), self.config.dropout, training), training=training)
            x = feed_forward(x[:, -1:] if feed_forward is self.feed_forwards[-1] else x, training=training)
        return x[:, -1]
