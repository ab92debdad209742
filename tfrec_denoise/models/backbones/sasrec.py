"""SASRec (Kang and McAuley, ICDM 2018)."""

import tensorflow as tf

from tfrec_denoise.layers.attention import causal_bias
from tfrec_denoise.models.backbones.base import CausalBackbone
from tfrec_denoise.models.backbones.transformer import Transformer


class SASRec(Transformer, CausalBackbone):
    """A Transformer in which each position attends only to itself and those before it."""

    def attention_bias(self, items: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        return causal_bias(items)

    def every_position(self, items: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.encode(items, causal_bias(items), self.blocks, training)
