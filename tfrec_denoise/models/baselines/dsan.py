"""DSAN (Yuan et al., AAAI 2021)."""

from typing import Any, ClassVar

import keras
import tensorflow as tf
from pydantic import PositiveFloat

from tfrec_denoise.data.batches import Batch
from tfrec_denoise.layers.entmax import entmax
from tfrec_denoise.layers.linear import Linear
from tfrec_denoise.layers.randomness import dropout
from tfrec_denoise.layers.sequences import MASKED, last, mask_of, weighted_sum
from tfrec_denoise.layers.transformer import STDDEV, FeedForward
from tfrec_denoise.models.backbones.base import Backbone, BackboneConfig
from tfrec_denoise.models.neural import Forward
from tfrec_denoise.models.sequence import SequenceModel


class DSANConfig(BackboneConfig):
    scale: PositiveFloat = 10.0
    """A score is a cosine times this."""

    paper: ClassVar[dict[str, Any]] = {"dropout": 0.5}


class CosineModel(SequenceModel):
    """A sequence model whose item vectors have unit length where they are scored."""

    def item_matrix(self) -> tf.Tensor:
        return tf.math.l2_normalize(super().item_matrix(), 1)

    def against_targets(self, queries: tf.Tensor, batch: Batch) -> Forward:
        plain = super().against_targets(queries, batch)
        return plain._replace(
            positives=tf.math.l2_normalize(plain.positives, 1), pool=tf.math.l2_normalize(plain.pool, 1)
        )


class DSAN(Backbone):
    """Sparse self-attention fills in a virtual target after the history, which then attends sparsely to the items."""

    config_class = DSANConfig

    @classmethod
    def standalone(cls, config: Any) -> type[SequenceModel]:
        return CosineModel

    def build(self, items_shape: tuple[int, ...]) -> None:
        width = self.config.width
        initializer = keras.initializers.RandomNormal(stddev=STDDEV)
        self.target_token = self.add_weight((width,), initializer)
        self.positions = self.add_weight((self.config.max_length + 1, width), initializer)
        self.to_query = Linear(2 * width)
        self.feed_forward = FeedForward(2 * width, self.config.dropout)
        self.self_alpha = Linear(1)
        self.target_alpha = Linear(1)
        self.from_item = Linear(2 * width)
        self.from_target = Linear(2 * width, use_bias=False)
        self.to_weight = Linear(1, use_bias=False)
        self.project = Linear(width)

    def call(self, items: tf.Tensor, lengths: tf.Tensor, user: tf.Tensor, training: bool = False) -> tf.Tensor:
        def alpha(layer: Linear, x: tf.Tensor) -> tf.Tensor:
            return 1.01 + 0.99 * tf.sigmoid(layer(x))  # at 1 itself, entmax's form divides by zero

        rate = self.config.dropout
        items = tf.pad(items, [[0, 0], [0, 1], [0, 0]])
        items = tf.where(mask_of(items, lengths)[..., None] > 0, items, self.target_token)
        x = tf.concat([items, tf.zeros_like(items) + self.positions[: tf.shape(items)[1]]], 2)

        queries = dropout(tf.nn.relu(self.to_query(x)), rate, training) * (2 * self.config.width) ** -0.5
        logits = tf.matmul(queries, x, transpose_b=True) + MASKED * (1 - mask_of(x, lengths + 1))[:, None]
        weights = entmax(logits, alpha(self.self_alpha, last(x, lengths + 1))[:, None])
        states = self.feed_forward(tf.matmul(weights, x), training=training)
        target = last(states, lengths + 1)

        logits = self.to_weight(tf.nn.relu(self.from_item(states) + self.from_target(target)[:, None]))[..., 0]
        weights = entmax(logits + MASKED * (1 - mask_of(x, lengths)), alpha(self.target_alpha, target))
        session = tf.nn.selu(self.project(tf.concat([weighted_sum(x, weights), target], 1)))
        return self.config.scale * tf.math.l2_normalize(dropout(session, rate, training), 1)
