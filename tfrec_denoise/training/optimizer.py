"""Adam in one pass over each weight."""

from typing import Any

import keras
import tensorflow as tf

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8
_ROWWISE_FROM = 50_000


class _DistinctRows(tf.IndexedSlices):
    """Slices that hold no row twice."""


def condensed(gradient: tf.Tensor | tf.IndexedSlices, variable: keras.Variable) -> tf.Tensor | tf.IndexedSlices:
    """A table's gradient with each row once: dense, unless the table is so large that rows pay off."""
    if isinstance(gradient, tf.IndexedSlices) and variable.shape[0] >= _ROWWISE_FROM:
        return _each_row_once(gradient)
    return tf.convert_to_tensor(gradient)


def _each_row_once(gradient: tf.IndexedSlices) -> tf.IndexedSlices:
    if isinstance(gradient, _DistinctRows):
        return gradient
    rows, place = tf.unique(gradient.indices)
    values = tf.math.unsorted_segment_sum(gradient.values, place, tf.size(rows))
    return _DistinctRows(values, rows, gradient.dense_shape)


class FusedAdam(keras.optimizers.Optimizer):
    """Adam through TensorFlow's fused kernel. A sparse gradient updates its own rows and no others."""

    def __init__(self, learning_rate: Any, **kwargs: Any) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)

    def build(self, variables: list[keras.Variable]) -> None:
        super().build(variables)
        self.means, self.squares = self.add_optimizer_variables(variables, ["mean", "square"])

    def update_step(self, gradient: tf.Tensor | tf.IndexedSlices, variable: Any, learning_rate: Any) -> None:
        index = self._get_variable_index(variable)
        mean, square = self.means[index].value, self.squares[index].value
        step = tf.cast(self.iterations + 1, tf.float32)
        powers = _BETA_1**step, _BETA_2**step
        if isinstance(gradient, tf.IndexedSlices):
            gradient = _each_row_once(gradient)  # replicas' gradients arrive concatenated
            rows, values = gradient.indices, gradient.values
            new_mean = _BETA_1 * tf.gather(mean, rows) + (1 - _BETA_1) * values
            new_square = _BETA_2 * tf.gather(square, rows) + (1 - _BETA_2) * tf.square(values)
            rate = learning_rate * tf.sqrt(1 - powers[1]) / (1 - powers[0])
            mean.scatter_update(tf.IndexedSlices(new_mean, rows))
            square.scatter_update(tf.IndexedSlices(new_square, rows))
            variable.scatter_sub(tf.IndexedSlices(rate * new_mean / (tf.sqrt(new_square) + _EPSILON), rows))
            return
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=mean.handle,
            v=square.handle,
            beta1_power=powers[0],
            beta2_power=powers[1],
            lr=tf.convert_to_tensor(learning_rate),
            beta1=_BETA_1,
            beta2=_BETA_2,
            epsilon=_EPSILON,
            grad=gradient,
        )
