"""The SavedModel's signatures: text ids in, text ids out. Every input has a batch axis."""

from collections.abc import Callable

import tensorflow as tf

from tfrec_denoise.data import Log
from tfrec_denoise.data.interactions import PADDING, UNKNOWN_USER
from tfrec_denoise.models.base import HISTORY_AND_USER, Recommender
from tfrec_denoise.noise.classifier import REACH
from tfrec_denoise.scoring.top_k import NO_SCORE, only, top_k

Outputs = dict[str, tf.Tensor]

# The detector takes kilobytes for each event, so one request could exhaust a server. The other signatures
# give their network a history's end alone, and spend a few numbers on each earlier event.
MAX_NOISE_LENGTH = 1_000
_NOT_SCORED = -1.0
_SHAPES = {"user": ([None], tf.string), "k": ([None], tf.int32)}


def input_spec(name: str) -> tf.TensorSpec:
    """Whatever is not one value a row is a list of ids a row, padded with ""."""
    return tf.TensorSpec(*_SHAPES.get(name, ([None, None], tf.string)), name=name)


def _lookup(ids: list[str], first: int, missing: int) -> tf.lookup.StaticHashTable:
    numbers = tf.range(first, first + len(ids))
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(ids, numbers), missing)


class Signatures:
    """A model's endpoints. docs/serving.md describes their inputs and outputs."""

    def __init__(self, model: Recommender, log: Log, k: int) -> None:
        self.model, self.k = model, min(k, model.num_items)
        self.item_numbers = _lookup(log.item_ids.tolist(), 1, PADDING)
        self.user_numbers = _lookup(log.user_ids.tolist(), 0, UNKNOWN_USER)
        self.item_ids = tf.Variable(["", *log.item_ids], trainable=False)
        self._scores = tf.function(model.scores, HISTORY_AND_USER, autograph=False)  # traced once for all

    @property
    def resources(self) -> list:
        return [self.item_numbers, self.user_numbers, self.item_ids]

    @property
    def endpoints(self) -> dict[str, Callable[..., Outputs]]:
        noise = {} if self.model.detector is None else {"noise": self.noise}
        return {
            "serving_default": self.serving_default,
            "recommend": self.recommend,
            "score": self.score,
            **noise,
        }

    def serving_default(self, history: tf.Tensor) -> Outputs:
        rows, items = tf.shape(history)[:1], self._numbers(history)
        scores = self._scores(items, tf.fill(rows, UNKNOWN_USER))
        return self._best(scores, items, tf.fill(rows, self.k), items[:, :0])

    def recommend(
        self, history: tf.Tensor, user: tf.Tensor, k: tf.Tensor, exclude: tf.Tensor, allow: tf.Tensor
    ) -> Outputs:
        items = self._numbers(history)
        scores = self._scores(items, self.user_numbers.lookup(user))
        scores = only(scores, self._numbers(allow), tf.reduce_any(allow != "", 1))
        known = tf.math.count_nonzero(items, 1, dtype=tf.int32)
        return self._best(scores, items, k, self._numbers(exclude)) | {
            "unknown_items": tf.math.count_nonzero(history, 1, dtype=tf.int32) - known,
            "is_fallback": known == 0,
        }

    def score(self, history: tf.Tensor, user: tf.Tensor, candidates: tf.Tensor) -> Outputs:
        scores = self._scores(self._numbers(history), self.user_numbers.lookup(user))
        items = self.item_numbers.lookup(candidates)
        return {"scores": tf.where(items != PADDING, tf.gather(scores, items, batch_dims=1), NO_SCORE)}

    def noise(self, history: tf.Tensor, user: tf.Tensor) -> Outputs:
        """Each event's chance of being noise, for the last `MAX_NOISE_LENGTH` known items of each row."""
        assert self.model.detector is not None
        items = self.item_numbers.lookup(history)
        known = items != PADDING
        age = tf.cumsum(tf.cast(known, tf.int32), 1, exclusive=True, reverse=True)
        read = tf.where(age < MAX_NOISE_LENGTH + REACH, items, PADDING)  # with all that bears on those scored
        chances = self.model.detector(read, self.user_numbers.lookup(user))
        return {"noise_scores": tf.where(known & (age < MAX_NOISE_LENGTH), chances, _NOT_SCORED)}

    def query(self, history: tf.Tensor) -> tf.Tensor:
        """Not exported: the query vector alone, for another index."""
        unknown = tf.fill(tf.shape(history)[:1], UNKNOWN_USER)
        return self.model.gated_query(self.model.gate(self._numbers(history), unknown), unknown)

    def _numbers(self, ids: tf.Tensor) -> tf.Tensor:
        """Item numbers, with one more column of padding, since a request's lists may all be empty."""
        return tf.pad(self.item_numbers.lookup(ids), [[0, 0], [0, 1]])

    def _best(self, scores: tf.Tensor, history: tf.Tensor, k: tf.Tensor, excluded: tf.Tensor) -> Outputs:
        if self.model.config.served_seen_items == "remove":
            excluded = tf.concat([excluded, history], 1)
        items, scores = top_k(scores, k, excluded)
        return {"items": tf.gather(self.item_ids, items), "scores": scores}
