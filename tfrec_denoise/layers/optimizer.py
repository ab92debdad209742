"""Adam in one pass over each weight."""

from typing import Any

import keras
import tensorflow as tf

from tfrec_denoise.layers.gradients import Gradient, each_row_once

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8  # Adam's own defaults, which both papers use


@keras.saving.register_keras_serializable("tfrec_denoise")
class FusedAdam(keras.optimizers.Optimizer):
    """Adam through TensorFlow's fused kernel. A sparse gradient updates its own rows and no others.

    Args:
        learning_rate: a number or a schedule.
        clip_norm: the largest norm of all gradients together. Unlike Keras's `global_clipnorm`, which bounds each
            replica's share, it bounds their sum.
    """

    def __init__(self, learning_rate: Any, clip_norm: float | None = None, **kwargs: Any) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.clip_norm = clip_norm

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"clip_norm": self.clip_norm}

    def build(self, variables: list[keras.Variable]) -> None:
        super().build(variables)
        self.means, self.squares = self.add_optimizer_variables(variables, ["mean", "square"])

    def update_step(self, gradient: Gradient, variable: Any, learning_rate: Any) -> None:
        index = self._get_variable_index(variable)
        mean = self.means[index].value
        square = self.squares[index].value
        step = tf.cast(self.iterations + 1, tf.float32)
        if isinstance(gradient, tf.IndexedSlices):
            rate = learning_rate * tf.sqrt(1 - _BETA_2**step) / (1 - _BETA_1**step)
            _update_rows(each_row_once(gradient), variable, mean, square, rate)  # replicas' rows arrive concatenated
            return
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=mean.handle,
            v=square.handle,
            beta1_power=_BETA_1**step,
            beta2_power=_BETA_2**step,
            lr=tf.convert_to_tensor(learning_rate),
            beta1=_BETA_1,
            beta2=_BETA_2,
            epsilon=_EPSILON,
            grad=gradient,
        )

    def _all_reduce_sum_gradients(self, grads_and_vars: list[tuple[Gradient, Any]]) -> list[tuple[Gradient, Any]]:
        summed = super()._all_reduce_sum_gradients(grads_and_vars)
        if self.clip_norm is None:
            return summed
        clipped, _ = tf.clip_by_global_norm([each_row_once(gradient) for gradient, _ in summed], self.clip_norm)
        return [(gradient, variable) for gradient, (_, variable) in zip(clipped, summed, strict=True)]


def _update_rows(
    gradient: tf.IndexedSlices, variable: tf.Variable, mean: tf.Variable, square: tf.Variable, rate: tf.Tensor
) -> None:
    rows = gradient.indices
    new_mean = _BETA_1 * tf.gather(mean, rows) + (1 - _BETA_1) * gradient.values
    new_square = _BETA_2 * tf.gather(square, rows) + (1 - _BETA_2) * tf.square(gradient.values)
    mean.scatter_update(tf.IndexedSlices(new_mean, rows))
    square.scatter_update(tf.IndexedSlices(new_square, rows))
    variable.scatter_sub(tf.IndexedSlices(rate * new_mean / (tf.sqrt(new_square) + _EPSILON), rows))
