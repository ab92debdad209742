"""Stages, the tf.data pipeline, losses and distribution."""

from tfrec_denoise.runtime import start_tensorflow

start_tensorflow()
