"""Ranking held-out events, and the metrics of those ranks."""

from tfrec_denoise.runtime import start_tensorflow

start_tensorflow()
