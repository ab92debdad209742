"""Additive attention."""

import keras
import tensorflow as tf

from tfrec_denoise.layers.linear import Linear
from tfrec_denoise.layers.sequences import mask_of, weighted_sum


class GatedPooling(keras.Layer):
    """The sum of a sequence's states, each weighted by v · σ(W state + U context). The weights need not sum to 1."""

    def build(self, states_shape: tuple[int, ...]) -> None:
        self.w = Linear(states_shape[-1])
        self.u = Linear(states_shape[-1], use_bias=False)
        self.v = Linear(1, use_bias=False)

    def call(self, states: tf.Tensor, context: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        weights = self.v(tf.sigmoid(self.w(states) + self.u(context)[:, None]))[..., 0]
        return weighted_sum(states, weights * mask_of(states, lengths))
