"""Each model is a Keras model beside the config that holds its defaults.

Importing this package registers every model with Keras, so that `keras.models.load_model` can find it.
"""

from tfrec_denoise import registry
from tfrec_denoise.runtime import start_tensorflow

start_tensorflow()

from tfrec_denoise.models.base import Recommender  # noqa: E402
from tfrec_denoise.models.config import ModelConfig, NetworkConfig  # noqa: E402
from tfrec_denoise.models.neural import NeuralRecommender  # noqa: E402

__all__ = ["ModelConfig", "NetworkConfig", "NeuralRecommender", "Recommender"]

for _name in registry.MODELS | registry.BACKBONES:
    registry.find(_name)
