"""HSD with gates that are taught what noise looks like."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.random import Generator
from numpy.typing import NDArray

from tfrec_denoise.data.batches import Batch, Examples
from tfrec_denoise.data.diffusion import item_vectors
from tfrec_denoise.data.interactions import PADDING, Interactions, T
from tfrec_denoise.data.pairs import strongest_links
from tfrec_denoise.layers.sequences import compact, lengths_of, most_recent
from tfrec_denoise.models.backbones.base import Backbone
from tfrec_denoise.models.base import Gated
from tfrec_denoise.models.hsd import HSDConfig
from tfrec_denoise.models.sequence import SequenceModel
from tfrec_denoise.noise.classifier import DISTANCES
from tfrec_denoise.noise.detector import NoiseDetector

# The mean of the queries at these thresholds stands in for the expectation over which events are noise.
_THRESHOLDS = (0.25, 0.75)
_TRAINING_THRESHOLD = 0.5


class SupervisedHSD(SequenceModel):
    """A noise detector gates the backbone's input, its training targets, and all that is counted from pairs of events.

    A training input is gated on earlier events alone: when every position trains at once, a gate that read
    ahead would tell a position about its target. A target's weight is no input, and may read both ways.
    """

    config: HSDConfig
    detector: NoiseDetector

    def __init__(self, config: HSDConfig, num_users: int, num_items: int, backbone: Backbone, **kwargs: Any) -> None:
        super().__init__(config, num_users, num_items, backbone, **kwargs)
        self.detector = NoiseDetector(num_items)
        self.detector.trainable = False

    def gate(self, history: tf.Tensor, user: tf.Tensor) -> Gated:
        history = compact(history, history != PADDING)
        history = most_recent(history, lengths_of(history), self.config.max_length + int(DISTANCES[-1]))
        return Gated(history, 1 - self.detector(history, user))

    def gated_query(self, gated: Gated, user: tf.Tensor) -> tf.Tensor:
        strict, lenient = (self.without_noise(gated.history, 1 - gated.trust, cut) for cut in _THRESHOLDS)
        unlike = tf.where(tf.reduce_any(strict != lenient, 1))  # in most rows the two are the same
        histories, users = (tf.concat([x, tf.gather_nd(y, unlike)], 0) for x, y in ((lenient, strict), (user, user)))
        first, second = tf.split(self.query(histories, users), [tf.size(user), -1])
        return tf.tensor_scatter_nd_add(first, unlike, (second - tf.gather_nd(first, unlike)) / 2)

    @staticmethod
    def without_noise(history: tf.Tensor, noise: tf.Tensor, threshold: float) -> tf.Tensor:
        """Eq. 10, except that a history that is all noise stays whole."""
        keep = (history != PADDING) & (noise <= threshold)
        return compact(history, keep | ~tf.reduce_any(keep, 1, keepdims=True))

    def signals(self, history: tf.Tensor, user: tf.Tensor) -> dict[str, tf.Tensor]:
        noise = self.detector(history, user)
        return {"noise": noise, "dropped": tf.cast(noise > np.mean(_THRESHOLDS), tf.float32)}

    def observe(self, events: Interactions) -> None:
        super().observe(events)
        self.observed, self.trust, self.target_trust = events, np.empty(0), np.empty(0)  # free the last stage's first
        self.detector.observe(events)
        self.events, self.trust, self.target_trust = self._kept("gated", self._gate_log)

    def linked_vectors(self) -> NDArray:
        width = self.config.width
        return self._kept(("vectors", width), lambda: item_vectors(self.observed, width, self.trust))

    def links(self) -> tuple[NDArray, NDArray, NDArray]:
        return self._kept("links", lambda: strongest_links(self.observed, self.trust))

    def batch(self, examples: Examples, rng: Generator) -> Batch:
        batch = super().batch(examples, rng)
        return batch | {"weight": (batch["weight"] * self.target_trust[batch["event"]]).astype(np.float32)}

    def _kept(self, key: Hashable, make: Callable[[], T]) -> T:
        """What depends on the observed events and on the detector, computed once for the trials of a search."""
        return self.observed.kept((key, self.detector.fingerprint()), make)

    def _gate_log(self) -> tuple[Interactions, NDArray, NDArray]:
        """The events to train on, the trust in each observed event, and the trust in each of those."""
        noise, noise_by_the_past = self.detector.chances_of_log(self.observed, causal=(False, True))
        keep = noise_by_the_past <= _TRAINING_THRESHOLD
        return replace(self.observed, times=None).select(keep), 1 - noise, 1 - noise[keep]
