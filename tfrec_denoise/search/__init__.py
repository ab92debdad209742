"""Keras Tuner searches over any model's settings."""

from tfrec_denoise.runtime import start_tensorflow

start_tensorflow()
