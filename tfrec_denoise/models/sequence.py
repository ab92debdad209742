"""A backbone as a model of its own."""

from typing import Any

import keras
import tensorflow as tf
from numpy.random import Generator

from tfrec_denoise.data.batches import Batch, Examples, last_events, predicting, sampled_events, windows
from tfrec_denoise.data.diffusion import item_vectors
from tfrec_denoise.data.interactions import Interactions
from tfrec_denoise.layers.items import ItemEncoder
from tfrec_denoise.layers.sequences import mean
from tfrec_denoise.layers.transformer import STDDEV
from tfrec_denoise.layers.user_vectors import UserVectors
from tfrec_denoise.models.backbones.base import BackboneConfig, CausalBackbone
from tfrec_denoise.models.neural import Forward, NeuralRecommender
from tfrec_denoise.noise.gate import Agree, alone
from tfrec_denoise.registry import find
from tfrec_denoise.scoring.histories import Histories

_WARM_LENGTH = 0.7  # of a warm start's vector: several times that of the random part


class SequenceModel(NeuralRecommender):
    """One item encoder gives both the backbone's input and the item matrix."""

    config: BackboneConfig
    reads_user = False

    def __init__(self, config: BackboneConfig, num_users: int, num_items: int, *args: Any, **kwargs: Any) -> None:
        super().__init__(config, num_users, num_items, *args, **kwargs)
        self.backbone = find(config.backbone_name)(config)
        self.item_encoder = ItemEncoder(num_items, config.width, keras.initializers.RandomNormal(stddev=STDDEV))
        if self.reads_user or self.backbone.reads_user:
            self.user_vectors = UserVectors(num_users, config.width, "glorot_normal")

    @property
    def trains_every_position(self) -> bool:
        return self.config.examples == "every" and isinstance(self.backbone, CausalBackbone)

    def item_matrix(self) -> tf.Tensor:
        return self.item_encoder.matrix()

    def encode(self, histories: Histories, training: bool = False) -> tf.Tensor:
        return self.backbone(*self.embed(histories, training), training=training)

    def embed(self, histories: Histories, training: bool = False) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """A backbone's inputs: item vectors, lengths and user vectors."""
        items = self.item_encoder(histories.items, training=training)
        lengths = histories.lengths
        if self.user_vectors is None:
            return items, lengths, tf.zeros([tf.shape(items)[0], 0])
        return items, lengths, self.user_vectors(histories.user, tf.stop_gradient(mean(items, lengths)))

    def initialize(self, events: Interactions, agree: Agree = alone) -> None:
        super().initialize(events, agree)
        if self.config.warm_start:
            vectors = self.gated_log.counted.derived(item_vectors, self.config.width)
            self.item_encoder.table.assign_add(_WARM_LENGTH * agree(vectors))

    def examples(self, rng: Generator) -> Examples:
        config = self.config
        if self.trains_every_position:
            return windows(self.events, config.max_length, rng)
        if config.examples == "every":
            return predicting(self.events, sampled_events(self.events, config.prefixes, rng), config.max_length)
        return predicting(self.events, last_events(self.events), config.max_length)

    def forward(self, batch: Batch) -> Forward:
        histories = batch["histories"]
        if not self.trains_every_position:
            return self.against_targets(self(histories, training=True), batch)
        states = self.backbone.every_position(self.item_encoder(histories.items, training=True), training=True)
        return self.against_targets(tf.gather_nd(states, tf.where(histories.is_event)), batch)

    def against_targets(self, queries: tf.Tensor, batch: Batch) -> Forward:
        positives = self.item_encoder(batch["target"], training=True)
        pool = self.item_encoder(batch["pool"], training=True)
        return Forward(queries, positives, pool, batch["weight"])
