"""Arrays that a model stores, whose sizes depend on the data."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf


class ResizableTable(keras.Variable):
    """A weight that can be assigned any number of rows. Keras counts, saves and loads it like any other.

    Args:
        dtype: the type of its numbers.
        *row_shape: the shape of one row.
    """

    def __init__(self, dtype: str, *row_shape: int) -> None:
        super().__init__("zeros", (1, *row_shape), dtype, trainable=False)

    def _initialize(self, value: Any) -> None:
        self._value = tf.Variable(value, trainable=False, shape=[None, *self.shape[1:]], name=self.name)

    def assign(self, value: Any) -> Any:
        self._shape = (np.shape(value)[0], *self.shape[1:])
        return super().assign(value)
