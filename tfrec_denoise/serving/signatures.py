"""The SavedModel's signatures: text ids in, text ids out. Every input has a batch axis."""

from collections.abc import Callable

import tensorflow as tf

from tfrec_denoise.data import Log
from tfrec_denoise.data.interactions import PADDING
from tfrec_denoise.data.vocabulary import Vocabulary
from tfrec_denoise.layers.tracing import Traced
from tfrec_denoise.models.base import Recommender
from tfrec_denoise.noise.classifier import REACH
from tfrec_denoise.scoring.eligibility import NO_SCORE, mask_ineligible, top_k
from tfrec_denoise.scoring.histories import HISTORIES_SPEC, Histories

Outputs = dict[str, tf.Tensor]

# The detector takes kilobytes for each event, so one request could exhaust a server. The other signatures
# give their network a history's end alone, and spend a few numbers on each earlier event.
MAX_NOISE_LENGTH = 1_000
_NOT_SCORED = -1.0
_SHAPES = {"user": ([None], tf.string), "k": ([None], tf.int32)}


def input_spec(name: str) -> tf.TensorSpec:
    """Whatever is not one value a row is a list of ids a row, padded with ""."""
    return tf.TensorSpec(*_SHAPES.get(name, ([None, None], tf.string)), name=name)


def _lookup(vocabulary: Vocabulary) -> tf.lookup.StaticHashTable:
    numbers = tf.range(len(vocabulary)) + vocabulary.first
    pairs = tf.lookup.KeyValueTensorInitializer(vocabulary.ids.tolist(), numbers)
    return tf.lookup.StaticHashTable(pairs, vocabulary.unknown)


class Signatures:
    """A model's endpoints. docs/serving.md describes their inputs and outputs."""

    def __init__(self, model: Recommender, log: Log, k: int) -> None:
        self.model = model
        self.k = min(k, model.num_items)
        self.item_numbers = _lookup(log.catalog)
        self.user_numbers = _lookup(log.users)
        self.item_ids = tf.Variable(["", *log.item_ids], trainable=False)
        self._scores = Traced(lambda histories: model.scores(histories), HISTORIES_SPEC)  # once for all signatures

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
        histories = self._histories(history)
        scores = mask_ineligible(self._scores(histories), histories, self.model.removes_seen)
        return self._best(scores, tf.fill(tf.shape(history)[:1], self.k))

    def recommend(
        self, history: tf.Tensor, user: tf.Tensor, k: tf.Tensor, exclude: tf.Tensor, allow: tf.Tensor
    ) -> Outputs:
        histories = self._histories(history, user)
        scores = mask_ineligible(
            self._scores(histories),
            histories,
            self.model.removes_seen,
            excluded=self._numbers(exclude),
            allowed=self._numbers(allow),
            is_restricted=tf.reduce_any(allow != "", 1),
        )
        known = tf.math.count_nonzero(histories.items, 1, dtype=tf.int32)
        return self._best(scores, k) | {
            "unknown_items": tf.math.count_nonzero(history, 1, dtype=tf.int32) - known,
            "is_fallback": known == 0,
        }

    def score(self, history: tf.Tensor, user: tf.Tensor, candidates: tf.Tensor) -> Outputs:
        scores = self._scores(self._histories(history, user))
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
        return self.model.network.query(self.model.gate(self._histories(history)))

    def _histories(self, history: tf.Tensor, user: tf.Tensor | None = None) -> Histories:
        return Histories.of(self._numbers(history), None if user is None else self.user_numbers.lookup(user))

    def _numbers(self, ids: tf.Tensor) -> tf.Tensor:
        """Item numbers, with one more column of padding, since a request's lists may all be empty."""
        return tf.pad(self.item_numbers.lookup(ids), [[0, 0], [0, 1]])

    def _best(self, scores: tf.Tensor, k: tf.Tensor) -> Outputs:
        items, best = top_k(scores, k)
        return {"items": tf.gather(self.item_ids, items), "scores": best}
