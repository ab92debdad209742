"""Layer normalisation."""

from collections.abc import Callable

import keras
import tensorflow as tf

_EPSILON = 1e-12  # both papers' code; S²HyRec's heavy L2 leaves vectors too small for a larger one


def _standardize(x: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    centred = x - tf.reduce_mean(x, -1, keepdims=True)
    variance = tf.reduce_mean(tf.square(centred), -1, keepdims=True)
    # A constant vector, such as dropout can leave, passes no gradient: each norm would multiply it by a million.
    scale = tf.math.rsqrt(variance + _EPSILON) * tf.sign(variance)
    return centred * scale, scale


@tf.custom_gradient
def _standardize_for_training(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
    """The same, with the gradient in closed form: half the passes that automatic differentiation makes."""
    y, scale = _standardize(x)

    def gradient(upstream: tf.Tensor) -> tf.Tensor:
        along_y = tf.reduce_mean(upstream * y, -1, keepdims=True)
        return (upstream - tf.reduce_mean(upstream, -1, keepdims=True) - y * along_y) * scale

    return y, gradient


class LayerNorm(keras.Layer):
    """Zero mean and unit variance over the last axis, then a learnt gain and bias.

    With Keras's `LayerNormalization`, an FMLP-Rec step on ML-100k takes 11% longer, and SASRec's 4 to 7%.
    """

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.gain = self.add_weight(input_shape[-1:], "ones", name="gain")
        self.bias = self.add_weight(input_shape[-1:], "zeros", name="bias")

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        y = _standardize_for_training(x) if training else _standardize(x)[0]
        return tf.nn.bias_add(y * self.gain, self.bias)
