"""Recurrent layers that export for any device: the cuDNN kernels would tie a SavedModel to a GPU."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfrec_denoise.layers.sequences import MASKED

State = tuple[tf.Tensor, tf.Tensor]


def gru(width: int) -> keras.Layer:
    return keras.layers.GRU(width, use_bias=False, return_sequences=True, use_cudnn=False)


class LSTM(keras.Layer):
    """[length, width, batch] -> the same. With the batch last, a step is one product, and its gates need no copy.

    Padding, where `real` [length, batch] is 0, closes the input gate. Read in `reverse`, the state therefore
    stays zero until the row's last item.

    With Keras's masked `LSTM`, a step of HSD's `paper` preset on Beauty, with a pool of 1,024, takes 11% longer.
    """

    def __init__(self, width: int, reverse: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width = width
        self.reverse = reverse
        self.cell = keras.layers.LSTMCell(width, recurrent_initializer="glorot_uniform")
        self.cell.build((None, width))

    def call(self, x: tf.Tensor, real: tf.Tensor) -> tf.Tensor:
        cell = self.cell
        closing = np.repeat(np.array([[MASKED, 0, 0, 0]], np.float32), self.width, 1)  # padding's row of the kernel
        kernel = tf.transpose(tf.concat([cell.kernel, cell.bias[None], closing, cell.recurrent_kernel], 0))
        inputs = tf.concat([x, tf.stack([tf.ones_like(real), 1 - real], 1)], 1)

        def step(state: State, current: tf.Tensor) -> State:
            hidden, memory = state
            enter, keep, candidate, show = tf.split(tf.matmul(kernel, tf.concat([current, hidden], 0)), 4)
            memory = tf.sigmoid(keep) * memory + tf.sigmoid(enter) * tf.tanh(candidate)
            return tf.sigmoid(show) * tf.tanh(memory), memory

        start = tf.zeros([self.width, tf.shape(x)[2]])
        return tf.scan(step, inputs, (start, start), reverse=self.reverse)[0]
