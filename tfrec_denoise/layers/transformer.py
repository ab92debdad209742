"""The Transformer encoder of SASRec and BERT4Rec."""

from typing import Any

import keras
import tensorflow as tf

from tfrec_denoise.layers.attention import Attention
from tfrec_denoise.layers.linear import Linear
from tfrec_denoise.layers.normalization import LayerNorm
from tfrec_denoise.layers.randomness import dropout

STDDEV = 0.02  # of initial weights, as in BERT


class PositionalInput(keras.Layer):
    """Adds a learnt vector per position, counted from the oldest item, then normalises and drops out."""

    def __init__(self, max_length: int, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.max_length = max_length
        self.dropout = dropout

    def build(self, x_shape: tuple[int, ...]) -> None:
        initializer = keras.initializers.RandomNormal(stddev=STDDEV)
        self.positions = self.add_weight((self.max_length, x_shape[-1]), initializer, name="positions")
        self.norm = LayerNorm()

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        x = self.norm(x + self.positions[: tf.shape(x)[1]], training=training)
        return dropout(x, self.dropout, training)


class FeedForward(keras.Layer):
    """Two layers with GELU between them, a residual connection and a layer norm."""

    def __init__(self, inner_size: int, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.inner_size = inner_size
        self.dropout = dropout

    def build(self, x_shape: tuple[int, ...]) -> None:
        self.expand = Linear(self.inner_size, stddev=STDDEV)
        self.contract = Linear(x_shape[-1], stddev=STDDEV)
        self.norm = LayerNorm()

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        change = self.contract(tf.nn.gelu(self.expand(x)))
        return self.norm(x + dropout(change, self.dropout, training), training=training)


class TransformerBlock(keras.Layer):
    """Attention, then a feed-forward layer. It computes only the positions given as `queries`."""

    def __init__(self, heads: int, inner_size: int, dropout: float, attention_dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dropout = dropout
        self.attention = Attention(heads, attention_dropout, STDDEV)
        self.norm = LayerNorm()
        self.feed_forward = FeedForward(inner_size, dropout)

    def build(self, queries_shape: tuple[int, ...]) -> None:
        self.merge_heads = Linear(queries_shape[-1], stddev=STDDEV)

    def call(self, queries: tf.Tensor, memory: tf.Tensor, bias: tf.Tensor, training: bool = False) -> tf.Tensor:
        change = self.merge_heads(self.attention(queries, memory, bias, training=training))
        x = self.norm(queries + dropout(change, self.dropout, training), training=training)
        return self.feed_forward(x, training=training)
