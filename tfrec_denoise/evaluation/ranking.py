"""The rank of each held-out event among its candidates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from tfrec_denoise.data.chunks import chunks
from tfrec_denoise.data.interactions import PADDING, Interactions, padded
from tfrec_denoise.data.negatives import unseen_sample
from tfrec_denoise.data.split import Split
from tfrec_denoise.layers.sequences import without
from tfrec_denoise.models.base import Gated, Recommender
from tfrec_denoise.models.config import Protocol

_PROTOCOL_SEED = 2022  # apart from any run's seed, so that all runs face the same targets and negatives


@dataclass(frozen=True, eq=False)
class Cases:
    """Events to predict, each from all the events of its user that come before it."""

    events: Interactions
    targets: NDArray
    available: int  # how many targets there were to choose from
    protocol: Protocol
    model_users: NDArray | None = None  # for another log: the model's number for each of its users, or -1

    @classmethod
    def of(cls, split: Split, part: int, protocol: Protocol, limit: int | None = None) -> "Cases":
        """A part's targets, or a fixed sample of `limit` of them."""
        targets, limit = split.targets(part), limit or protocol.max_evaluated
        available = len(targets)
        if available > limit:
            targets = np.sort(np.random.default_rng(_PROTOCOL_SEED).choice(targets, limit, replace=False))
        return cls(split.events, targets, available, protocol)

    @property
    def lengths(self) -> NDArray:
        return self.events.positions[self.targets]

    def inputs(self, rows: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """The history, user and target item of some cases."""
        targets = self.targets[rows]
        users = self.events.users[targets]
        history = padded(self.events.items, self.events.offsets[users], targets)
        return (
            history,
            users if self.model_users is None else self.model_users[users],
            self.events.items[targets],
        )

    @cached_property
    def negatives(self) -> NDArray:
        """[cases, sampled negatives]: unseen items, then zeros if a user has too few."""
        events, size = self.events, min(self.protocol.sampled_negatives, self.events.num_items)
        negatives = np.zeros((len(self.targets), size), np.int32)
        rng = np.random.default_rng(_PROTOCOL_SEED)
        for row, start, target in zip(negatives, self.targets - self.lengths, self.targets, strict=True):
            seen = events.items[start : target + 1]
            sample = unseen_sample(seen[seen != PADDING], events.num_items, size, rng)
            row[: len(sample)] = sample
        return negatives


class Ranker:
    """Ranks cases with a model's present weights. Ties, and scores that are not numbers, count against it."""

    def __init__(self, model: Recommender) -> None:
        self.model = model
        matrix, vector = tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None], tf.int32)
        gated = Gated(matrix, tf.TensorSpec([None, None]))
        self._gate = tf.function(model.gate, [matrix, vector], autograph=False)
        self._rank = tf.function(self._rank_chunk, [matrix, vector, vector, matrix, gated], autograph=False)

    def __call__(self, cases: Cases, gates: dict[int, Gated] | None = None) -> NDArray:
        """Pass the same `gates` with the same cases after each epoch, and their noise is scored only once."""
        ranks = np.empty(len(cases.targets))
        sampled = self.model.config.candidates == "sampled"
        for index, rows in enumerate(chunks(cases.lengths, self.model.num_items)):
            history, user, target = cases.inputs(rows)
            gated = (gates or {}).get(index) or self._gate(history, user)
            if gates is not None:
                gates[index] = gated
            negatives = cases.negatives[rows] if sampled else np.zeros((len(rows), 0), np.int32)
            ranks[rows] = self._rank(history, user, target, negatives, gated)
        return ranks

    def _rank_chunk(
        self, history: tf.Tensor, user: tf.Tensor, target: tf.Tensor, negatives: tf.Tensor, gated: Gated
    ) -> tf.Tensor:
        protocol = self.model.config
        if protocol.candidates == "sampled":
            scores = self.model.scores_of(tf.concat([target[:, None], negatives], 1), history, user, gated)
            own = scores[:, 0]
            beaten = (scores[:, 1:] < own[:, None]) | (negatives == PADDING)
        else:
            seen = history if protocol.seen_items == "remove" else history[:, :0]
            scores = without(self.model.scores(history, user, gated), seen)
            own = tf.gather(scores, target, batch_dims=1)
            beaten = scores < own[:, None]
        rank = tf.shape(scores)[1] - tf.reduce_sum(tf.cast(beaten, tf.int32), 1)
        return tf.where((own > -np.inf) & (target != PADDING), tf.cast(rank, tf.float32), np.inf)
