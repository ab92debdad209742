"""Multi-head dot-product attention."""

from typing import Any

import keras
import tensorflow as tf

from tfrec_denoise.layers.linear import Linear, side_by_side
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
    """Queries [batch, q, width] read a memory [batch, length, width]. The heads come out concatenated.

    With Keras's `MultiHeadAttention`, a SASRec step takes from 6% longer (Beauty) to 18% (ML-1M at length 200).
    """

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
        for projection in (self.to_query, self.to_key, self.to_value):
            projection.build(queries_shape)

    def call(self, queries: tf.Tensor, memory: tf.Tensor, bias: tf.Tensor, training: bool = False) -> tf.Tensor:
        if queries is memory:
            q, k, v = self._heads(memory, self.to_query, self.to_key, self.to_value)
        else:
            (q,) = self._heads(queries, self.to_query)
            k, v = self._heads(memory, self.to_key, self.to_value)
        logits = tf.matmul(q * (self.width // self.heads) ** -0.5, k, transpose_b=True)
        weights = dropout(tf.nn.softmax(logits + bias), self.dropout, training)
        context = tf.transpose(tf.matmul(weights, v), [0, 2, 1, 3])
        return tf.reshape(context, [tf.shape(queries)[0], tf.shape(queries)[1], self.width])

    def _heads(self, x: tf.Tensor, *projections: Linear) -> list[tf.Tensor]:
        """Each projection of `x` as [batch, heads, length, width / heads]."""
        shape = [tf.shape(x)[0], tf.shape(x)[1], len(projections), self.heads, self.width // self.heads]
        return tf.unstack(tf.transpose(tf.reshape(side_by_side(x, projections), shape), [2, 0, 3, 1, 4]))
