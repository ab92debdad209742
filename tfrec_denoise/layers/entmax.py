"""α-entmax: a softmax that can give exactly zero."""

import tensorflow as tf

_BISECTIONS = 16  # with the Newton step after them, float32's precision


def entmax(logits: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
    """Over the last axis, for 1 < α ≤ 2: max(0, (α - 1) x - τ) ** (1 / (α - 1)), with τ such that the sum is 1."""

    def power(base: tf.Tensor, exponent: tf.Tensor) -> tf.Tensor:
        return tf.where(base > 0, tf.exp(exponent * tf.math.log(tf.maximum(base, 1e-30))), 0.0)

    x = (alpha - 1) * logits
    exponent = 1 / (alpha - 1)
    fixed_x = tf.stop_gradient(x)
    fixed_exponent = tf.stop_gradient(exponent)
    tau = tf.reduce_max(fixed_x, -1, keepdims=True) - 1
    for step in range(1, _BISECTIONS + 1):
        total = tf.reduce_sum(power(fixed_x - tau - 0.5**step, fixed_exponent), -1, keepdims=True)
        tau += 0.5**step * tf.cast(total >= 1, tf.float32)
    # One Newton step sharpens τ, and carries its exact gradient.
    slope = fixed_exponent * tf.reduce_sum(power(fixed_x - tau, fixed_exponent - 1), -1, keepdims=True)
    tau += (tf.reduce_sum(power(x - tau, exponent), -1, keepdims=True) - 1) / slope
    return power(x - tau, exponent)
