"""Multi-head dot-product attention."""

from typing import Any

import keras
import tensorflow as tf

from tfrec_denoise.layers.linear import Linear
from tfrec_denoise.layers.randomness import dropout
from tfrec_denoise.layers.sequences import MASKED, mask_of


def padding_bias(x: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    """[batch, 1, 1, length]: hides the padding from every query."""
    return (1 - mask_of(x, lengths))[:, None, None] * MASKED


def causal_bias(x: tf.Tensor) -> tf.Tensor:
    """[length, length]: hides later positions, and with them the padding."""
    position = tf.range(tf.shape(x)[1])
    return tf.cast(position > position[:, None], tf.float32) * MASKED


class Attention(keras.Layer):
    """Queries [batch, q, width] read a memory [batch, length, width]. The heads come out concatenated."""

    def __init__(self, heads: int, dropout: float = 0.0, stddev: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads = heads
        self.dropout = dropout
        self.stddev = stddev

    def build(self, queries_shape: tuple[int, ...]) -> None:
        self.width = queries_shape[-1]
        if self.width % self.heads:
            raise ValueError(f"`heads` must divide the width {self.width}. Received: heads={self.heads}")
        self.to_query = Linear(self.width, stddev=self.stddev)
        self.to_key = Linear(self.width, use_bias=False, stddev=self.stddev)  # softmax would cancel a bias
        self.to_value = Linear(self.width, stddev=self.stddev)

    def call(self, queries: tf.Tensor, memory: tf.Tensor, bias: tf.Tensor, training: bool = False) -> tf.Tensor:
        q = self._split_heads(self.to_query(queries) * (self.width // self.heads) ** -0.5)
        k = self._split_heads(self.to_key(memory))
        v = self._split_heads(self.to_value(memory))
        weights = dropout(tf.nn.softmax(tf.matmul(q, k, transpose_b=True) + bias), self.dropout, training)
        context = tf.transpose(tf.matmul(weights, v), [0, 2, 1, 3])
        return tf.reshape(context, [tf.shape(queries)[0], tf.shape(queries)[1], self.width])

    def _split_heads(self, x: tf.Tensor) -> tf.Tensor:
        shape = [tf.shape(x)[0], tf.shape(x)[1], self.heads, self.width // self.heads]
        return tf.transpose(tf.reshape(x, shape), [0, 2, 1, 3])
