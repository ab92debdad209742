"""The chance that an event is noise."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from tfrec_denoise.data.evidence import EMBEDDING_WIDTH, FOLDS, gather_evidence
from tfrec_denoise.data.interactions import PADDING, Interactions
from tfrec_denoise.data.noise import NOISE_KINDS
from tfrec_denoise.layers.detector import REACH, NoiseClassifier, PairEvidence

_EVENTS_PER_CHUNK = 4096
_PER_EVENT = tf.TensorSpec([None], tf.int32)
FLAT_EVENTS = [
    _PER_EVENT,
    _PER_EVENT,
    _PER_EVENT,
    tf.TensorSpec([], tf.bool),
]  # items, position, user, causal


class NoiseDetector(keras.Layer):
    """Turns a classifier's odds into chances, by how much noise of each kind the log seems to hold.

    `training.detection.fit_detector` trains it. It has one logit for each kind of planted noise, and a
    last one for the user's own labels, which takes over if there are enough of them.
    """

    def __init__(self, num_items: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.evidence = PairEvidence(num_items, FOLDS, EMBEDDING_WIDTH)
        self.classifier = NoiseClassifier(len(NOISE_KINDS) + 1)
        self.odds_scale = self.add_weight((len(NOISE_KINDS),), "zeros", trainable=False)
        self.rates = self.add_weight((len(NOISE_KINDS),), "zeros", trainable=False)
        self.uses_labels = self.add_weight((), "zeros", trainable=False)
        self.built = True
        self.logits(tf.ones([2], tf.int32), tf.range(2), tf.zeros([2], tf.int32), tf.constant(False))
        self._traced_logits = tf.function(self.logits, FLAT_EVENTS, autograph=False)

    def observe(self, events: Interactions) -> None:
        self.evidence.set_tables(**vars(events.derived(gather_evidence)))

    def logits(self, items: tf.Tensor, position: tf.Tensor, user: tf.Tensor, causal: tf.Tensor) -> tf.Tensor:
        """[events, kinds + 1]. A user who is not in the log may read any fold's evidence."""
        return self.classifier(self.evidence(items, position, tf.maximum(user, 0) % FOLDS), causal)

    def chances(self, logits: tf.Tensor) -> tf.Tensor:
        """By Bayes' rule, the sum over kinds of rate × density of that noise / density of the log."""
        planted = tf.reduce_sum(tf.exp(tf.minimum(logits[:, :-1], 15)) * self.odds_scale, 1)
        planted /= (1 + planted**3) ** (1 / 3)  # an estimate can pass 1; this bounds it and keeps its order
        return tf.where(self.uses_labels > 0, tf.sigmoid(logits[:, -1]), planted)

    def call(self, history: tf.Tensor, user: tf.Tensor) -> tf.Tensor:
        """[batch, length]: the chance for each item of each history, and 0 at the padding."""
        real = history != PADDING
        cells = tf.where(real)
        position = tf.gather_nd(tf.cumsum(tf.cast(real, tf.int32), 1, exclusive=True), cells)
        logits = self.logits(tf.gather_nd(history, cells), position, tf.gather(user, cells[:, 0]), tf.constant(False))
        chances = tf.scatter_nd(cells, self.chances(logits), tf.shape(history, tf.int64))
        return tf.ensure_shape(chances, history.shape)

    def logits_of_log(self, events: Interactions, causal: bool = False, users: NDArray | None = None) -> NDArray:
        """`logits` for every event. `users` numbers the events' users, if not as the observed log does."""
        users, results = events.users if users is None else users, []
        for start in range(0, len(events), _EVENTS_PER_CHUNK):
            first = start - min(REACH, events.positions[start])
            chunk = slice(first, start + _EVENTS_PER_CHUNK + REACH)
            position = np.minimum(events.positions[chunk], np.arange(len(events.items[chunk]), dtype=np.int32))
            logits = self._traced_logits(events.items[chunk], position, users[chunk], causal)
            results.append(logits.numpy()[start - first :][:_EVENTS_PER_CHUNK])
        return np.concatenate(results)

    def chances_of_log(self, events: Interactions, causal: bool = False, users: NDArray | None = None) -> NDArray:
        """The chance for every event. One that the user has labelled keeps its label."""
        chances = self.chances(self.logits_of_log(events, causal, users)).numpy()
        labels = events.noise_labels
        return chances if labels is None else np.where(labels >= 0, labels, chances).astype(np.float32)
