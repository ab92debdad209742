"""Gates: what a model makes of events before it reads, counts or trains on them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from tfrec_denoise.data.interactions import Interactions
from tfrec_denoise.layers.tracing import Traced
from tfrec_denoise.layers.weights import named_variables, set_weights
from tfrec_denoise.noise.classifier import DISTANCES
from tfrec_denoise.noise.detector import NoiseDetector
from tfrec_denoise.noise.training import fit_detector
from tfrec_denoise.scoring.histories import HISTORIES_SPEC, Histories

# Maps a process's own result to the one that every process of a cluster goes on with.
Agree = Callable[[NDArray], NDArray]
_TRAINING_THRESHOLD = 0.5  # an event that is more likely noise than not is no input


def alone(array: NDArray) -> NDArray:
    """`Agree`, for a process that has no cluster."""
    return array


class GatedLog(NamedTuple):
    """A log that has passed a gate."""

    counted: Interactions  # every event, with the weight that counts give it
    trained: Interactions  # the events that a network trains on, with each one's weight as a target


class Gate(keras.Layer):
    """The open gate: every event counts fully."""

    detector: NoiseDetector | None = None

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.built = True

    def fit(self, events: Interactions, seed: int, agree: Agree = alone) -> None:
        """Learn, once, what the gate needs to judge events."""

    def adapt(self, events: Interactions, agree: Agree = alone) -> GatedLog:
        """Take these events as the ones to judge by, and pass them through the gate."""
        return GatedLog(events, events)

    def call(self, histories: Histories) -> Histories:
        """The histories with no gaps, and with the weight of each event."""
        return histories.keep(histories.is_event)


class NoiseGate(Gate):
    """Weighs each event by a detector's chance that it is genuine.

    A training input is gated on earlier events alone: when every position trains at once, a gate that read
    ahead would tell a position about its target. A target's weight is no input, and may read both ways.

    Args:
        num_items: the size of the catalogue.
        max_length: the most events that the network reads.
    """

    detector: NoiseDetector

    def __init__(self, num_items: int, max_length: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.detector = NoiseDetector(num_items)
        self.detector.trainable = False
        self.window = max_length + int(DISTANCES[-1])  # the oldest event that is read has all its neighbours
        self._traced = Traced(self._weigh, HISTORIES_SPEC)

    def fit(self, events: Interactions, seed: int, agree: Agree = alone) -> None:
        set_weights(self.detector, events.derived(fit_detector, seed))
        for name, variable in named_variables(self.detector).items():
            if not name.startswith("evidence."):  # counts, which `adapt` makes anew
                variable.assign(agree(variable.numpy()))

    def adapt(self, events: Interactions, agree: Agree = alone) -> GatedLog:
        self.detector.adapt(events)
        # The trials of a search have like detectors, and so share this pass and all that is counted from it.
        return events.cached(self.detector.fingerprint(), lambda: self._gate_log(events, agree))

    def call(self, histories: Histories) -> Histories:
        """Events before the last `window` keep their weights."""
        return self._traced(histories)

    def _weigh(self, histories: Histories) -> Histories:
        histories = super().call(histories)
        age = histories.lengths[:, None] - 1 - tf.range(tf.shape(histories.items)[1])
        recent_items = tf.where(age < self.window, histories.items, 0)
        noise = self.detector(recent_items, histories.user)
        return histories._replace(weights=histories.weights * (1 - noise))

    def _gate_log(self, events: Interactions, agree: Agree) -> GatedLog:
        noise, noise_by_the_past = agree(self.detector.chances_of_log(events, causal=(False, True)))
        counted = replace(events, weights=(1 - noise).astype(np.float32))
        return GatedLog(counted, counted.select(noise_by_the_past <= _TRAINING_THRESHOLD))
