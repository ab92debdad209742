"""Mixed precision: the large matrix products of a training step in bfloat16, all else in float32.

bfloat16 has float32's range, so the loss needs no scaling.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import tensorflow as tf

_mixed = ContextVar("mixed", default=False)


@contextmanager
def mixed_precision(enabled: bool) -> Iterator[None]:
    token = _mixed.set(enabled)
    try:
        yield
    finally:
        _mixed.reset(token)


def is_mixed() -> bool:
    return _mixed.get()


def matmul(a: tf.Tensor, b: tf.Tensor, **options: Any) -> tf.Tensor:
    if not is_mixed():
        return tf.matmul(a, b, **options)
    return tf.cast(tf.matmul(tf.cast(a, tf.bfloat16), tf.cast(b, tf.bfloat16), **options), tf.float32)
