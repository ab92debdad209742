"""What every model offers to training, evaluation and serving."""

from typing import Any, ClassVar, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from numpy.random import Generator
from numpy.typing import NDArray

from tfrec_denoise.data.batches import Batch, Examples, to_batch
from tfrec_denoise.data.interactions import PADDING, UNKNOWN_USER, Interactions, padded
from tfrec_denoise.data.pairs import KINDS, strongest_links
from tfrec_denoise.layers.sequences import compact, lengths_of, mean, most_recent
from tfrec_denoise.layers.user_vectors import UserVectors
from tfrec_denoise.models.config import ModelConfig
from tfrec_denoise.noise.detector import NoiseDetector
from tfrec_denoise.scoring.repeats import RepeatScores
from tfrec_denoise.scoring.transitions import TransitionScores

HISTORY_AND_USER = [tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None], tf.int32)]
_USERS_FOR_ESTIMATE = 4096
_PRODUCTS_PER_GATHER = 50  # the scores that a matrix product gives in the time that one is looked up


class Forward(NamedTuple):
    """A training batch as vectors, ready for a ranking loss."""

    queries: tf.Tensor  # [targets, width]
    positives: tf.Tensor  # [targets, width]
    pool: tf.Tensor  # [pool, width]
    weights: tf.Tensor  # [targets]
    penalty: tf.Tensor | float = 0.0  # the model's own terms of the loss


class Gated(NamedTuple):
    """What a model makes of a batch of histories before its network reads them. No training step changes it."""

    history: tf.Tensor  # [batch, length]: the most recent items at least, with the gaps closed
    trust: tf.Tensor  # [batch, length]: the chance that each of them is genuine


def _unless_empty(gated: Gated, scores: tf.Tensor, fallback: tf.Tensor) -> tf.Tensor:
    empty = gated.history[:, :1] == PADDING
    return tf.cond(tf.reduce_any(empty), lambda: tf.where(empty, fallback, scores), lambda: scores)


class Recommender(keras.Model):
    """An item matrix, and `call`, which maps (history, user) to a query vector.

    A history is [batch, length] item numbers, oldest first, followed by zeros. An unknown user is -1.
    """

    config_class: ClassVar[type[ModelConfig]] = ModelConfig
    config: ModelConfig
    events: Interactions
    detector: NoiseDetector | None = None

    def __init__(self, config: ModelConfig, num_users: int, num_items: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.config = config
        self.num_users = num_users
        self.num_items = num_items
        self.user_counts = self.add_weight((num_users,), "zeros", trainable=False, name="user_counts")
        self.item_counts = self.add_weight((num_items + 1,), "zeros", trainable=False, name="item_counts")
        self.transitions = TransitionScores(num_items, len(KINDS)) if config.transitions else None
        repeats = config.transitions and config.served_seen_items == "keep"
        self.repeats = RepeatScores(num_items) if repeats else None

    def build(self, history_shape: Any = None) -> None:
        """Make the weights of every sublayer."""
        self.call(tf.ones([1, 1], tf.int32), tf.zeros([1], tf.int32))

    def call(self, history: tf.Tensor, user: tf.Tensor) -> tf.Tensor:
        """[batch, width]: the query, from a history no longer than `max_length`."""
        raise NotImplementedError

    def item_matrix(self) -> tf.Tensor:
        """[items + 1, width]; row 0 is the padding's."""
        raise NotImplementedError

    def scores(self, history: tf.Tensor, user: tf.Tensor, gated: Gated | None = None) -> tf.Tensor:
        """[batch, items + 1]: the one scoring path. Zeros anywhere in a history are skipped.

        An empty history is scored by popularity. A caller that has the `gate`'s result already can pass it.
        """
        gated = gated or self.gate(history, user)
        scores = self.with_sparse_terms(self.dense_scores(gated, user), history, gated)
        return _unless_empty(gated, scores, self.item_counts.value)

    def scores_of(self, items: tf.Tensor, history: tf.Tensor, user: tf.Tensor, gated: Gated) -> tf.Tensor:
        """The `scores` of each row's sampled `items` [batch, n], without those of the rest if they are far more."""
        if self.transitions is not None or self.num_items < _PRODUCTS_PER_GATHER * self.config.sampled_negatives:
            return tf.gather(self.scores(history, user, gated), items, batch_dims=1)
        scores = tf.linalg.matvec(tf.gather(self.item_matrix(), items), self.gated_query(gated, user))
        return _unless_empty(gated, scores, tf.gather(self.item_counts.value, items))

    def dense_scores(self, gated: Gated, user: tf.Tensor) -> tf.Tensor:
        return tf.matmul(self.gated_query(gated, user), self.item_matrix(), transpose_b=True)

    def with_sparse_terms(self, scores: tf.Tensor, history: tf.Tensor, gated: Gated) -> tf.Tensor:
        if self.transitions is not None:
            scores = self.transitions(scores, gated.history, gated.trust)
        return scores if self.repeats is None else self.repeats(scores, history)

    def gate(self, history: tf.Tensor, user: tf.Tensor) -> Gated:
        return Gated(compact(history, history != PADDING), tf.ones_like(history, tf.float32))

    def gated_query(self, gated: Gated, user: tf.Tensor) -> tf.Tensor:
        return self.query(gated.history, user)

    def query(self, history: tf.Tensor, user: tf.Tensor) -> tf.Tensor:
        """`call` for a history of any length, and for a user who may have had no training event."""
        user = tf.where(tf.gather(self.user_counts, tf.maximum(user, 0)) > 0, user, UNKNOWN_USER)
        return self(most_recent(history, lengths_of(history), self.config.max_length), user)

    def signals(self, history: tf.Tensor, user: tf.Tensor) -> dict[str, tf.Tensor]:
        """What a denoising model's gates say of the recent items, by name; `dropped` is their verdict."""
        return {}

    def observe(self, events: Interactions) -> None:
        """Take the events to train on, and learn from them whatever needs no gradient."""
        self.events = events
        self.user_counts.assign(events.lengths)
        self.item_counts.assign(events.item_counts)

    def initialize(self) -> None:
        """Before the first step, set whatever weights start from the observed events."""

    def count_transitions(self) -> None:
        """Fill the sparse term from the observed events."""
        if self.transitions is not None:
            self.transitions.set_links(*self.links(), item_counts=self.item_counts.numpy())

    def links(self) -> tuple[NDArray, NDArray, NDArray]:
        return self.events.derived(strongest_links)

    def examples(self, rng: Generator) -> Examples:
        """One epoch's examples."""
        raise NotImplementedError

    def batch(self, examples: Examples, rng: Generator) -> Batch:
        """The arrays of one step, before the loss adds its negatives."""
        return to_batch(self.events, examples)

    def complete(self, batch: Batch, rng: Generator) -> Batch:
        """Add whatever else `forward` needs, now that the batch has its `pool` of negatives."""
        return batch

    def forward(self, batch: Batch) -> Forward:
        """One training pass."""
        raise NotImplementedError

    def regularized_weights(self) -> list[keras.Variable]:
        """The weights under the L2 penalty."""
        return self.trainable_weights

    def refresh(self) -> None:
        """Recompute what scoring derives from the trained weights."""
        for layer in self._flatten_layers():
            if isinstance(layer, UserVectors):
                layer.learn_estimate(*self._history_summaries())

    def _history_summaries(self) -> tuple[NDArray, NDArray]:
        """A spread of known users, and the mean vector of each one's recent items."""
        users = np.flatnonzero(self.events.lengths)
        users = users[:: -(-len(users) // _USERS_FOR_ESTIMATE)]
        stops = self.events.offsets[users + 1]
        starts = np.maximum(self.events.offsets[users], stops - self.config.max_length)
        history = padded(self.events.items, starts, stops)
        return users, mean(tf.gather(self.item_matrix(), history), lengths_of(history)).numpy()
