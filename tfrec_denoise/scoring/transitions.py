"""The sparse term of a score: which items tend to come near those at the end of a history."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from tfrec_denoise.data.interactions import PADDING
from tfrec_denoise.layers.sequences import add_at, lengths_of, most_recent
from tfrec_denoise.layers.tables import resizable

DECAYS = np.array([0.0, 0.5, 0.85], np.float32)  # for the last item alone, the last few, and a longer stretch
_RECENT = 16


class TransitionScores(keras.Layer):
    """Adds the links of a history's recent items to dense scores, and a multiple of log popularity.

    A link has one strength for each kind of count. `mix` weighs each kind at each scale of recency.
    """

    def __init__(self, num_items: int, kinds: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.offsets = self.add_weight((num_items + 2,), "zeros", dtype="int64", trainable=False)
        self.linked = resizable(tf.int32)
        self.strengths = resizable(tf.float32, kinds)
        self.log_counts = self.add_weight((num_items + 1,), "zeros", trainable=False)
        self.mix = self.add_weight((len(DECAYS), kinds), "zeros", trainable=False)
        self.popularity_weight = self.add_weight((), "zeros", trainable=False)
        self.built = True

    def set_links(self, offsets: NDArray, linked: NDArray, strengths: NDArray, item_counts: NDArray) -> None:
        self.offsets.assign(offsets)
        self.linked.assign(linked)
        self.strengths.assign(strengths)
        self.log_counts.assign(np.log1p(item_counts))

    def links(self, history: tf.Tensor, trust: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor, tf.Tensor]:
        """Each recent item's recency [recent, decays]; and for each of their links, which recent item it
        leaves, the (row, item) cell that it reaches, and its strengths.

        Recency is decay ** age, in expectation if each event is genuine with the chance `trust`.
        """
        lengths = lengths_of(history)
        history, trust = (most_recent(x, lengths, _RECENT) for x in (history, trust))
        trust = (trust * tf.cast(history != PADDING, tf.float32))[..., None]
        recency = trust * tf.math.cumprod(1 - trust * (1 - DECAYS), axis=1, exclusive=True, reverse=True)
        recent = tf.where(history != PADDING)
        item = tf.gather_nd(history, recent)
        link = tf.ragged.range(tf.gather(self.offsets.value, item), tf.gather(self.offsets.value, item + 1))
        source = link.value_rowids()
        cells = tf.stack([tf.gather(tf.cast(recent[:, 0], tf.int32), source), tf.gather(self.linked, link.values)], 1)
        return tf.gather_nd(recency, recent), source, cells, tf.gather(self.strengths, link.values)

    def call(self, dense: tf.Tensor, history: tf.Tensor, trust: tf.Tensor) -> tf.Tensor:
        recency, source, cells, strengths = self.links(history, trust)
        values = tf.reduce_sum(strengths * tf.gather(tf.matmul(recency, self.mix), source), 1)
        return add_at(tf.nn.bias_add(dense, self.popularity_weight * self.log_counts), cells, values)
