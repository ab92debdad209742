"""Training the noise detector on noise that is planted for the purpose, and on the user's labels."""

import itertools
import logging
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.optimize import nnls

from tfrec_denoise.data.interactions import Interactions
from tfrec_denoise.layers.optimizer import FusedAdam
from tfrec_denoise.layers.randomness import seeded_weights
from tfrec_denoise.layers.tracing import Traced
from tfrec_denoise.layers.weights import Weights, get_weights, set_weights
from tfrec_denoise.noise.detector import PER_EVENT, NoiseDetector
from tfrec_denoise.noise.planting import NOISE_KINDS, plant

logger = logging.getLogger(__name__)

_PLANTED_RATE = 0.035  # of each kind, so about a tenth in all
_STRETCHES, _STRETCH = 8, 192  # a step's events; a stretch is long beside the classifier's reach
_STEPS_PER_EVENT, _LEAST_STEPS, _MOST_STEPS = 1 / 120, 80, 800  # the classifier is small, and soon learns all it can
_LEARNING_RATE = 0.01
_CAUSAL_SHARE = 0.25  # of the steps, in which an event hears nothing from later ones
_LEAST_LABELS = 50  # of noise, and of genuine events
_LABEL_SMOOTHING = 20  # labels that a step's mean pretends to have, so that one or two do not rule it

_SAMPLE_EVENTS = 400_000  # enough to estimate a rate of a few thousandths
_MOST_DRAWS = 6
_TAIL = 0.1  # the most blatant share of each kind
_LEAST_RATE = 1e-3  # no kind is ruled out altogether
_LEAST_EVENTS = 2000  # under this, the tails hold too few events
_MOST_NOISE = 0.5  # beyond this, what looks like noise is the log's own nature


class _Stretches(NamedTuple):
    """One step's events. Each field but `is_causal` is [events]."""

    items: NDArray
    positions: NDArray
    users: NDArray
    is_causal: bool
    kinds: NDArray  # of planted noise, counted from 1; 0 for the log's own event
    labels: NDArray  # the user's own, or -1


_STRETCHES_SPEC = _Stretches(PER_EVENT, PER_EVENT, PER_EVENT, tf.TensorSpec([], tf.bool), PER_EVENT, PER_EVENT)


def new_detector(events: Interactions, seed: int) -> NoiseDetector:
    """A detector that is fitted to these events."""
    detector = _untrained_detector(events, seed)
    set_weights(detector, fit_detector(events, seed))
    return detector


def fit_detector(events: Interactions, seed: int) -> Weights:
    """The weights of a `NoiseDetector` for these events."""
    logger.info("Learning what noise looks like in this log.")
    rng = np.random.default_rng(seed)
    detector = _untrained_detector(events, seed)
    detector.adapt(events)
    labels = _usable_labels(events)
    detector.uses_labels.assign((labels >= 0).any())

    steps = int(np.clip(len(events) * _STEPS_PER_EVENT, _LEAST_STEPS, _MOST_STEPS))
    optimizer = FusedAdam(keras.optimizers.schedules.CosineDecay(_LEARNING_RATE, steps))
    optimizer.build(detector.classifier.trainable_weights)
    step = Traced(partial(_train_step, detector, optimizer), _STRETCHES_SPEC)
    for batch in itertools.islice(_batches(events, labels, rng), steps):
        step(batch)
    _estimate_rates(detector, events, rng)
    return get_weights(detector)


def _untrained_detector(events: Interactions, seed: int) -> NoiseDetector:
    with seeded_weights(seed):
        return NoiseDetector(events.num_items)


def _train_step(detector: NoiseDetector, optimizer: FusedAdam, batch: _Stretches) -> None:
    weights = detector.classifier.trainable_weights
    with tf.GradientTape() as tape:
        logits = detector.logits(batch.items, batch.positions, batch.users, batch.is_causal)
        genuine_and_kinds = tf.pad(logits[:, :-1], [[0, 0], [1, 0]])
        planted_loss = tf.nn.sparse_softmax_cross_entropy_with_logits(batch.kinds, genuine_and_kinds)
        is_labelled = tf.cast((batch.labels >= 0) & (batch.kinds == 0), tf.float32)
        label_loss = tf.nn.sigmoid_cross_entropy_with_logits(tf.cast(batch.labels > 0, tf.float32), logits[:, -1])
        loss = tf.reduce_mean(planted_loss)
        loss += tf.reduce_sum(label_loss * is_labelled) / (tf.reduce_sum(is_labelled) + _LABEL_SMOOTHING)
    optimizer.apply(tape.gradient(loss, weights), weights)


def _usable_labels(events: Interactions) -> NDArray:
    """The user's labels, or -1 throughout if they are too few. If only noise is marked, the rest is genuine."""
    labels = np.full(len(events), -1) if events.noise_labels is None else events.noise_labels
    if not (labels == 0).any():
        labels = np.maximum(labels, 0)
    are_enough = min((labels == 0).sum(), (labels == 1).sum()) >= _LEAST_LABELS
    return np.where(are_enough, labels, -1).astype(np.int32)


def _planted(events: Interactions, rng: Generator) -> tuple[Interactions, NDArray]:
    """The log with some noise of every kind, and each event's kind, counted from 1."""
    kinds = np.zeros(len(events), np.int32)
    for number, kind in reversed(list(enumerate(NOISE_KINDS, 1))):
        events, planted = plant(events, kind, _PLANTED_RATE, rng)
        kinds[planted] = number
    return events, kinds


def _batches(events: Interactions, labels: NDArray, rng: Generator) -> Iterator[_Stretches]:
    """Random stretches of the log, around labelled events if there are any, with fresh noise after each pass."""
    along = np.arange(_STRETCH, dtype=np.int32)
    labelled = np.flatnonzero(labels >= 0)
    while True:
        noisy, kinds = _planted(events, rng)
        for _ in range(len(events) // (_STRETCHES * _STRETCH) + 1):
            middles = rng.choice(labelled if len(labelled) else len(events), (_STRETCHES, 1))
            index = (middles - _STRETCH // 2 + along) % len(events)
            positions = np.minimum(events.positions[index], along).ravel()
            index = index.ravel()
            is_causal = rng.random() < _CAUSAL_SHARE
            yield _Stretches(noisy.items[index], positions, events.users[index], is_causal, kinds[index], labels[index])


def _estimate_rates(detector: NoiseDetector, events: Interactions, rng: Generator) -> None:
    """How much noise of each kind the log holds.

    Where a kind's most blatant tenth lies, genuine events are rare. So the share of the log's own events
    found there, over the share of planted ones, is the rate; one equation a kind untangles their overlap.
    """
    own, *planted = _logits_by_kind(detector, events, rng)
    if len(events) < _LEAST_EVENTS or not all(map(len, [own, *planted])):
        logger.warning("The log is too small to tell noise from genuine events, so none is called noise.")
        return
    cutoffs = [np.quantile(logits[:, kind], 1 - _TAIL) for kind, logits in enumerate(planted)]
    overlap = np.array([(logits > cutoffs).mean(0) for logits in planted]).T
    rates = nnls(overlap, (own > cutoffs).mean(0))[0] + _LEAST_RATE
    if rates.sum() > _MOST_NOISE:
        logger.warning("Most events look no different from random ones, so none is called noise.")
        return
    detector.rates.assign(rates)
    detector.odds_scale.assign(rates * len(own) / [len(logits) for logits in planted])


def _logits_by_kind(detector: NoiseDetector, events: Interactions, rng: Generator) -> list[NDArray]:
    """For a sample of users: the logits of the log's own events, and then of planted ones of each kind."""
    share = _SAMPLE_EVENTS / len(events)
    sample = (rng.random(events.num_users) < share)[events.users]
    sample |= events.users == events.users[0]  # never empty
    # A small log is planted several times over, so that each tail holds enough events.
    draws = [_planted(events, rng) for _ in range(int(np.clip(share / 2, 1, _MOST_DRAWS)))]
    logits = np.vstack([detector.logits_of_log(noisy.select(sample))[:, :-1] for noisy, _ in draws])
    kinds = np.concatenate([kinds[sample] for _, kinds in draws])
    return [logits[kinds == kind] for kind in range(1 + len(NOISE_KINDS))]
