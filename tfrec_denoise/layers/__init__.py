"""Keras layers that know nothing of files or of the training loop, and the optimiser that updates them.

A batch of sequences is a tensor [batch, length, width], oldest first, beside `lengths` [batch].
What lies beyond a row's length is padding, and never changes a result.
"""

from tfrec_denoise.runtime import start_tensorflow

start_tensorflow()
