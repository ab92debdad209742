"""Random draws that depend on one seed per step, so that a step can be repeated exactly."""

import itertools
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import tensorflow as tf

_stream: ContextVar[tuple[tf.Tensor, Iterator[int]]] = ContextVar("stream")
_building = threading.RLock()


@contextmanager
def seeded(seed: tf.Tensor | int) -> Iterator[None]:
    """Make every draw inside a function of the int32 scalar `seed`."""
    token = _stream.set((seed, itertools.count()))
    try:
        yield
    finally:
        _stream.reset(token)


@contextmanager
def seeded_weights(seed: int) -> Iterator[None]:
    """Fix the initial weights of layers built inside.

    Keras seeds them from `random`, which all threads share. So they take turns, and its state is put back.
    """
    with _building:
        state = random.getstate()
        random.seed(seed)
        try:
            yield
        finally:
            random.setstate(state)


def _next_seed() -> tf.Tensor:
    stream = _stream.get(None)
    if stream is None:
        return tf.random.uniform([2], maxval=tf.int32.max, dtype=tf.int32)
    seed, draws = stream
    return tf.stack([seed, next(draws)])


def uniform(shape: tf.Tensor) -> tf.Tensor:
    """Draws from the open interval (0, 1)."""
    return tf.random.stateless_uniform(shape, _next_seed(), minval=1e-7, maxval=1.0)


def dropout(x: tf.Tensor, rate: float, training: bool) -> tf.Tensor:
    """Inverted dropout, with `rate` rounded down to 256ths: one random word then serves four values.

    With Keras's dropout, a step of BERT4Rec's `paper` preset on ML-100k takes 14% longer, and SASRec's 5 to 14%.
    """
    threshold = int(rate * 256)
    if not training or not threshold:
        return x
    size = tf.size(x)
    words = tf.random.stateless_uniform([size // 4 + 1], _next_seed(), minval=None, dtype=tf.int32)
    keep = tf.reshape(tf.bitcast(words, tf.uint8), [-1])[:size] >= threshold
    scale = tf.cast(keep, x.dtype) * (256 / (256 - threshold))
    return x * tf.ensure_shape(tf.reshape(scale, tf.shape(x)), x.shape)
