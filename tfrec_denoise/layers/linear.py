"""A fully connected layer."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from tfrec_denoise.layers.precision import is_mixed, matmul


class Linear(keras.layers.Dense):
    """Keras's `Dense`, with no activation. Under the setting `mixed_precision`, it trains in bfloat16.

    Args:
        units: the size of the result.
        use_bias: whether to add a bias.
        stddev: of a normal initial kernel. By default it is Glorot's uniform one.
    """

    def __init__(self, units: int, use_bias: bool = True, stddev: float | None = None, **kwargs: Any) -> None:
        super().__init__(units, use_bias=use_bias, **kwargs | {"kernel_initializer": "zeros"})
        self.stddev = stddev

    def build(self, input_shape: tuple[int, ...]) -> None:
        # An initializer draws its seed as it is made, and a run's seed is defined by the order of building.
        initializers = keras.initializers
        self.kernel_initializer = (
            initializers.RandomNormal(0, self.stddev) if self.stddev else initializers.GlorotUniform()
        )
        super().build(input_shape)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return side_by_side(x, [self]) if is_mixed() else _by_rows(super().call, x)


def side_by_side(x: tf.Tensor, layers: Sequence[Linear]) -> tf.Tensor:
    """The concatenated results of some built layers, from one product."""
    kernel = tf.concat([layer.kernel for layer in layers], 1)
    bias = tf.concat([layer.bias if layer.use_bias else tf.zeros(layer.units) for layer in layers], 0)
    return _by_rows(lambda rows: tf.nn.bias_add(matmul(rows, kernel), bias), x)


def _by_rows(function: Callable[[tf.Tensor], tf.Tensor], x: tf.Tensor) -> tf.Tensor:
    """`function` of `x` with its leading axes folded into one, which makes a kernel's gradient a single product."""
    rows = function(tf.reshape(x, [-1, x.shape[-1]]))
    return tf.reshape(rows, [*tf.unstack(tf.shape(x))[:-1], rows.shape[1]])
