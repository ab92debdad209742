"""The term for logs in which users come back to the same items."""

import numpy as np
import tensorflow as tf

from tfrec_denoise.scoring.histories import Histories
from tfrec_denoise.scoring.term import SparseFeatures, SparseTerm

_DECAYS = np.array([1.0, 0.95, 0.7, 0.0], np.float32)  # for each later event: from no fading to the last event alone


class RepeatTerm(SparseTerm):
    """For each item of a history: a constant, and the log of its count there under each decay."""

    num_features = 1 + len(_DECAYS)

    def sparse_features(self, histories: Histories) -> SparseFeatures:
        cells, counts = self.sums_by_item(histories, tf.pow(_DECAYS, histories.later_events[..., None]))
        values = tf.pad(tf.math.log1p(counts), [[0, 0], [1, 0]], constant_values=1)
        return SparseFeatures(cells, tf.ones_like(values[:, :1]), values)
