"""Top-k with filters, and the SavedModel export."""

from tfrec_denoise.runtime import start_tensorflow

start_tensorflow()
