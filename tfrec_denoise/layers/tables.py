"""Arrays that a model stores, whose sizes depend on the data."""

import tensorflow as tf


def resizable(dtype: tf.DType, *row_shape: int) -> tf.Variable:
    """A variable that can be assigned any number of rows. Keras's own variables have a fixed shape."""
    return tf.Variable(tf.zeros([1, *row_shape], dtype), trainable=False, shape=[None, *row_shape])
