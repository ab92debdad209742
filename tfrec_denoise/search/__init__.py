"""Keras Tuner searches over any model's settings."""
