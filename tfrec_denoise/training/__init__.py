"""Losses, the one training loop, checkpoints and distribution."""

from tfrec_denoise.runtime import start_tensorflow

start_tensorflow()
