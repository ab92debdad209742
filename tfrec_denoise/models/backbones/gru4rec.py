"""GRU4Rec (Hidasi et al., ICLR 2016)."""

import tensorflow as tf

from tfrec_denoise.layers.linear import Linear
from tfrec_denoise.layers.randomness import dropout
from tfrec_denoise.layers.recurrent import gru
from tfrec_denoise.models.backbones.base import CausalBackbone


class GRU4Rec(CausalBackbone):
    """The state of a GRU, projected."""

    def build(self, items_shape: tuple[int, ...]) -> None:
        self.gru = gru(self.config.width)
        self.project = Linear(self.config.width)

    def every_position(self, items: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.project(self.gru(dropout(items, self.config.dropout, training)))
