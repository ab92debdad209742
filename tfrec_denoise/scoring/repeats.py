"""The sparse term for logs in which users come back to the same items."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfrec_denoise.data.interactions import PADDING

_DECAYS = np.array([1.0, 0.95, 0.7, 0.0], np.float32)


class RepeatScores(keras.Layer):
    """Raises each item of a history by how often, and how recently, it occurs there."""

    def __init__(self, num_items: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size = num_items + 1
        self.mix = self.add_weight((1 + len(_DECAYS),), "zeros", trainable=False)
        self.built = True

    def features(self, history: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Each distinct (row, item) cell, with a constant and the logs of its counts under each decay."""
        real = history != PADDING
        events = tf.where(real)
        age = tf.gather_nd(tf.cumsum(tf.cast(real, tf.float32), 1, exclusive=True, reverse=True), events)
        keys, cell = tf.unique(events[:, 0] * self.size + tf.cast(tf.gather_nd(history, events), tf.int64))
        counts = tf.math.unsorted_segment_sum(tf.pow(_DECAYS, age[:, None]), cell, tf.size(keys))
        cells = tf.cast(tf.stack([keys // self.size, keys % self.size], 1), tf.int32)
        return cells, tf.pad(tf.math.log1p(counts), [[0, 0], [1, 0]], constant_values=1)

    def call(self, scores: tf.Tensor, history: tf.Tensor) -> tf.Tensor:
        cells, features = self.features(history)
        return tf.tensor_scatter_nd_add(scores, cells, tf.linalg.matvec(features, self.mix))
