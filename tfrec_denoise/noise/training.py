"""Training the noise detector on noise that is planted for the purpose, and on the user's labels."""

import logging
from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.optimize import nnls

from tfrec_denoise.data.interactions import Interactions
from tfrec_denoise.layers.randomness import seeded_weights
from tfrec_denoise.models.weights import Weights, get_weights, set_weights
from tfrec_denoise.noise.detector import FLAT_EVENTS, NoiseDetector
from tfrec_denoise.noise.planting import NOISE_KINDS, plant
from tfrec_denoise.training.optimizer import FusedAdam

logger = logging.getLogger(__name__)

_PLANTED_RATE = 0.035  # of each kind
_STRETCHES, _STRETCH = 8, 192  # a step's events
_STEPS_PER_EVENT, _LEAST_STEPS, _MOST_STEPS = 1 / 120, 80, 800
_LEARNING_RATE = 0.01
_LEAST_LABELS = 50  # of noise, and of genuine events
_SAMPLE_EVENTS = 400_000
_MOST_DRAWS = 6
_TAIL = 0.1
_LEAST_EVENTS = 2000
_MOST_NOISE = 0.5


def new_detector(events: Interactions, seed: int) -> NoiseDetector:
    detector = NoiseDetector(events.num_items)
    set_weights(detector, fit_detector(events, seed))
    return detector


def fit_detector(events: Interactions, seed: int) -> Weights:
    """The weights of a `NoiseDetector` for these events."""
    logger.info("Learning what noise looks like in this log.")
    rng = np.random.default_rng(seed)
    with seeded_weights(seed):
        detector = NoiseDetector(events.num_items)
    detector.observe(events)
    labels = _usable_labels(events)
    detector.uses_labels.assign((labels >= 0).any())
    steps = int(np.clip(len(events) * _STEPS_PER_EVENT, _LEAST_STEPS, _MOST_STEPS))

    weights = detector.classifier.trainable_weights
    optimizer = FusedAdam(keras.optimizers.schedules.CosineDecay(_LEARNING_RATE, steps))
    optimizer.build(weights)

    @tf.function(input_signature=[[*FLAT_EVENTS, tf.TensorSpec([], tf.bool)], *FLAT_EVENTS[:2]], autograph=False)
    def step(inputs: list[tf.Tensor], kind: tf.Tensor, label: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            logits = detector.logits(*inputs)
            loss = tf.nn.sparse_softmax_cross_entropy_with_logits(kind, tf.pad(logits[:, :-1], [[0, 0], [1, 0]]))
            labelled = tf.cast((label >= 0) & (kind == 0), tf.float32)
            own = tf.nn.sigmoid_cross_entropy_with_logits(tf.cast(label > 0, tf.float32), logits[:, -1])
            loss = tf.reduce_mean(loss) + tf.reduce_sum(own * labelled) / (tf.reduce_sum(labelled) + 20)
        optimizer.apply(tape.gradient(loss, weights), weights)

    for _, batch in zip(range(steps), _batches(events, labels, rng), strict=False):
        step(*batch)
    _estimate_rates(detector, events, rng)
    return get_weights(detector)


def _usable_labels(events: Interactions) -> NDArray:
    """The user's labels, or -1 throughout if they are too few. If only noise is marked, the rest is genuine."""
    labels = np.full(len(events), -1) if events.noise_labels is None else events.noise_labels
    if not (labels == 0).any():
        labels = np.maximum(labels, 0)
    enough = min((labels == 0).sum(), (labels == 1).sum()) >= _LEAST_LABELS
    return np.where(enough, labels, -1).astype(np.int32)


def _planted(events: Interactions, rng: Generator) -> tuple[Interactions, NDArray]:
    """The log with some noise of every kind, and each event's kind, counted from 1."""
    kinds = np.zeros(len(events), np.int32)
    for number, kind in reversed(list(enumerate(NOISE_KINDS, 1))):
        events, planted = plant(events, kind, _PLANTED_RATE, rng)
        kinds[planted] = number
    return events, kinds


def _batches(events: Interactions, labels: NDArray, rng: Generator) -> Iterator[tuple]:
    """Random stretches of the log, with fresh noise after each pass. Every fourth step is causal."""
    along = np.arange(_STRETCH, dtype=np.int32)
    labelled = np.flatnonzero(labels >= 0)
    while True:
        noisy, kinds = _planted(events, rng)
        for _ in range(len(events) // (_STRETCHES * _STRETCH) + 1):
            middles = rng.choice(labelled if len(labelled) else len(events), (_STRETCHES, 1))
            index = (middles - _STRETCH // 2 + along) % len(events)
            position, index = np.minimum(events.positions[index], along).ravel(), index.ravel()
            inputs = [noisy.items[index], position, events.users[index], rng.random() < 0.25]
            yield inputs, kinds[index], labels[index]


def _estimate_rates(detector: NoiseDetector, events: Interactions, rng: Generator) -> None:
    """How much noise of each kind the log holds.

    Where a kind's most blatant tenth lies, genuine events are rare. So the share of the log's own events
    found there, over the share of planted ones, is the rate; one equation a kind untangles their overlap.
    """
    share = _SAMPLE_EVENTS / len(events)
    sample = (rng.random(events.num_users) < share)[events.users]
    sample |= events.users == events.users[0]
    # A small log is planted several times over, so that each tail holds enough events.
    draws = [_planted(events, rng) for _ in range(int(np.clip(share / 2, 1, _MOST_DRAWS)))]
    logits = np.vstack([detector.logits_of_log(noisy.select(sample))[:, :-1] for noisy, _ in draws])
    kinds = np.concatenate([kinds[sample] for _, kinds in draws])
    groups = [logits[kinds == kind] for kind in range(1 + len(NOISE_KINDS))]
    if len(events) < _LEAST_EVENTS or not all(map(len, groups)):
        logger.warning("The log is too small to tell noise from genuine events, so none is called noise.")
        return
    own, *planted = groups
    cutoffs = [np.quantile(group[:, kind], 1 - _TAIL) for kind, group in enumerate(planted)]
    overlap = np.array([(group > cutoffs).mean(0) for group in planted]).T
    rates = nnls(overlap, (own > cutoffs).mean(0))[0] + 1e-3
    if rates.sum() > _MOST_NOISE:
        logger.warning("Most events look no different from random ones, so none is called noise.")
        return
    detector.rates.assign(rates)
    detector.odds_scale.assign(rates * len(own) / [len(group) for group in planted])
