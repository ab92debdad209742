"""A fully connected layer."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfrec_denoise.layers.precision import matmul


class Linear(keras.Layer):
    """`x W + b` over the last axis.

    Unlike `Dense`, it folds the leading axes into one, which makes the gradient of W a single product.
    """

    def __init__(self, units: int, use_bias: bool = True, stddev: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.use_bias = use_bias
        self.stddev = stddev

    def build(self, input_shape: tuple[int, ...]) -> None:
        initializer = keras.initializers.RandomNormal(stddev=self.stddev) if self.stddev else "glorot_uniform"
        self.kernel = self.add_weight((input_shape[-1], self.units), initializer, name="kernel")
        if self.use_bias:
            self.bias = self.add_weight((self.units,), "zeros", name="bias")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return _affine(x, self.kernel, self.bias if self.use_bias else None)


def side_by_side(x: tf.Tensor, layers: Sequence[Linear]) -> tf.Tensor:
    """The concatenated results of some built layers, from one product."""
    biases = [layer.bias if layer.use_bias else tf.zeros(layer.units) for layer in layers]
    return _affine(x, tf.concat([layer.kernel for layer in layers], 1), tf.concat(biases, 0))


def _affine(x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor | None) -> tf.Tensor:
    y = matmul(tf.reshape(x, [-1, kernel.shape[0]]), kernel)
    if bias is not None:
        y = tf.nn.bias_add(y, bias)
    return tf.reshape(y, [*tf.unstack(tf.shape(x))[:-1], kernel.shape[1]])
