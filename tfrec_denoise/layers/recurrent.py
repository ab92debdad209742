"""Recurrent layers that export for any device: the cuDNN kernels would tie a SavedModel to a GPU."""

import keras


def gru(width: int) -> keras.Layer:
    return keras.layers.GRU(width, use_bias=False, return_sequences=True, use_cudnn=False)


def lstm(width: int) -> keras.Layer:
    return keras.layers.LSTM(width, return_sequences=True, use_cudnn=False, recurrent_initializer="glorot_uniform")
