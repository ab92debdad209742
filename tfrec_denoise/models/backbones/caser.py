"""Caser (Tang and Wang, WSDM 2018)."""

from typing import Annotated, Any, ClassVar

import tensorflow as tf
from pydantic import Field

from tfrec_denoise.config import Size
from tfrec_denoise.layers.linear import Linear
from tfrec_denoise.layers.randomness import dropout
from tfrec_denoise.layers.sequences import right_aligned
from tfrec_denoise.models.backbones.base import Backbone, BackboneConfig


class CaserConfig(BackboneConfig):
    max_length: Annotated[int, Field(gt=0, le=512)] = 5
    """The height of the image. Each height up to it has filters of its own."""
    horizontal_filters: Size = 16
    """The filters of each height."""
    vertical_filters: Size = 8
    """The filters along each dimension of the vectors."""

    defaults: ClassVar[dict[str, Any]] = {"dropout": 0.4}


class Caser(Backbone):
    """Convolutions over the last few items, read as an image, joined with the user's vector."""

    config_class = CaserConfig
    reads_user = True

    def build(self, items_shape: tuple[int, ...]) -> None:
        config = self.config
        self.horizontal = [Linear(config.horizontal_filters) for _ in range(config.max_length)]
        self.vertical = Linear(config.vertical_filters)
        self.summarize = Linear(config.width)
        self.project = Linear(config.width)

    def call(self, items: tf.Tensor, lengths: tf.Tensor, user: tf.Tensor, training: bool = False) -> tf.Tensor:
        size = self.config.max_length
        width = self.config.width
        image = right_aligned(items, lengths, size)
        vertical = self.vertical(tf.transpose(image, [0, 2, 1]))
        features = [tf.reshape(vertical, [-1, width * self.config.vertical_filters])]
        for height, filters in enumerate(self.horizontal, 1):
            patches = tf.concat([image[:, top : size - height + 1 + top] for top in range(height)], 2)
            features.append(tf.reduce_max(tf.nn.relu(filters(patches)), 1))
        summary = tf.nn.relu(self.summarize(dropout(tf.concat(features, 1), self.config.dropout, training)))
        return tf.nn.relu(self.project(tf.concat([summary, user], 1)))
