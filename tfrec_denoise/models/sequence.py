"""A backbone as a model of its own."""

from typing import Any

import keras
import tensorflow as tf
from numpy.random import Generator
from numpy.typing import NDArray

from tfrec_denoise.data.batches import Batch, Examples, last_events, predicting, sampled_events, windows
from tfrec_denoise.data.diffusion import item_vectors
from tfrec_denoise.data.interactions import PADDING
from tfrec_denoise.layers.sequences import lengths_of, mean
from tfrec_denoise.layers.transformer import STDDEV
from tfrec_denoise.layers.user_vectors import UserVectors
from tfrec_denoise.models.backbones.base import Backbone, BackboneConfig, CausalBackbone
from tfrec_denoise.models.base import Forward, Recommender

_WARM_LENGTH = 0.7


class SequenceModel(Recommender):
    """One table of item vectors serves as the backbone's input and as the item matrix."""

    config: BackboneConfig
    reads_user = False

    def __init__(
        self, config: BackboneConfig, num_users: int, num_items: int, backbone: Backbone, **kwargs: Any
    ) -> None:
        super().__init__(config, num_users, num_items, **kwargs)
        self.backbone = backbone
        initializer = keras.initializers.RandomNormal(stddev=STDDEV)
        self.item_table = self.add_weight((num_items + 1, config.width), initializer, name="item_table")
        self.user_vectors = None
        if self.reads_user or backbone.reads_user:
            self.user_vectors = UserVectors(num_users, config.width, "glorot_normal")

    @property
    def trains_every_position(self) -> bool:
        return self.config.examples == "every" and isinstance(self.backbone, CausalBackbone)

    def item_matrix(self) -> tf.Tensor:
        return self.item_table.value

    def call(self, history: tf.Tensor, user: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.backbone(*self.embed(history, user, training), training=training)

    def embed(
        self, history: tf.Tensor, user: tf.Tensor, training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """A backbone's inputs: item vectors, lengths and user vectors."""
        items, lengths = self.vectors_of(history, training), lengths_of(history)
        if self.user_vectors is None:
            return items, lengths, tf.zeros([tf.shape(history)[0], 0])
        return items, lengths, self.user_vectors(user, tf.stop_gradient(mean(items, lengths)))

    def vectors_of(self, items: tf.Tensor, training: bool = True) -> tf.Tensor:
        # Once a variable itself has been gathered from, TensorFlow copies all of it whenever it is read whole.
        return tf.gather(self.item_table.value if training else tf.convert_to_tensor(self.item_table.value), items)

    def initialize(self) -> None:
        if self.config.warm_start:
            self.item_table.assign_add(_WARM_LENGTH * self.linked_vectors())

    def linked_vectors(self) -> NDArray:
        return self.events.derived(item_vectors, self.config.width)

    def examples(self, rng: Generator) -> Examples:
        events, config = self.events, self.config
        if self.trains_every_position:
            return windows(events, config.max_length, rng)
        every = config.examples == "every"
        targets = sampled_events(events, config.prefixes, rng) if every else last_events(events)
        return predicting(events, targets, config.max_length)

    def forward(self, batch: Batch) -> Forward:
        history = batch["history"]
        if self.trains_every_position:
            states = self.backbone.every_position(self.vectors_of(history), training=True)
            return self.against_targets(tf.gather_nd(states, tf.where(history != PADDING)), batch)
        return self.against_targets(self(history, batch["user"], training=True), batch)

    def against_targets(self, queries: tf.Tensor, batch: Batch) -> Forward:
        return Forward(queries, self.vectors_of(batch["target"]), self.vectors_of(batch["pool"]), batch["weight"])
