"""Each model is a Keras model beside the config that holds its defaults."""

from tfrec_denoise.runtime import start_tensorflow

start_tensorflow()
