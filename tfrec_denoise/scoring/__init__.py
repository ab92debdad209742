"""From histories to ranked items: the terms of a score, their blend, and the items that are eligible."""

from tfrec_denoise.runtime import start_tensorflow

start_tensorflow()
