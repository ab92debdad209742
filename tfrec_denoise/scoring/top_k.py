"""The best items that a request allows. `recommend` and the SavedModel both run this."""

import tensorflow as tf

from tfrec_denoise.data.interactions import PADDING
from tfrec_denoise.layers.sequences import cells, largest, without

NO_SCORE = -1e30  # for an empty place; JSON has no infinity


def only(scores: tf.Tensor, allowed: tf.Tensor, restricted: tf.Tensor) -> tf.Tensor:
    """`scores` with minus infinity outside `allowed` [batch, n], in the rows that are `restricted` [batch]."""

    def restrict() -> tf.Tensor:
        listed = tf.scatter_nd(cells(allowed), tf.ones_like(allowed), tf.shape(scores)) > 0
        return tf.where(listed | ~restricted[:, None], scores, float("-inf"))

    return tf.cond(tf.reduce_any(restricted), restrict, lambda: scores)


def top_k(scores: tf.Tensor, k: tf.Tensor, excluded: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each row's best `k` [batch] items outside `excluded` [batch, n], and their scores.

    The result is as wide as the largest `k`, at most the catalogue. An empty place holds padding.
    """
    width = tf.clip_by_value(tf.reduce_max(k), 0, tf.shape(scores)[1] - 1)
    best, items = largest(without(scores, excluded), width)
    filled = (best > float("-inf")) & (tf.range(width) < k[:, None])
    return tf.where(filled, items, PADDING), tf.where(filled, best, NO_SCORE)
