"""BERT4Rec (Sun et al., CIKM 2019)."""

from typing import Annotated, Any, ClassVar

import keras
import numpy as np
import tensorflow as tf
from numpy.random import Generator
from pydantic import Field

from tfrec_denoise.data.batches import Batch, Examples, last_events, predicting, to_batch, windows
from tfrec_denoise.data.interactions import PADDING, padded
from tfrec_denoise.layers.attention import padding_bias
from tfrec_denoise.layers.sequences import lengths_of, most_recent
from tfrec_denoise.layers.transformer import STDDEV
from tfrec_denoise.models.backbones.transformer import Transformer, TransformerConfig
from tfrec_denoise.models.base import Forward
from tfrec_denoise.models.sequence import SequenceModel


class BERT4RecConfig(TransformerConfig):
    max_length: Annotated[int, Field(ge=2)] = 50
    mask_share: Annotated[float, Field(ge=0, lt=1)] = 0.3  # 0 trains it on the next item, as behind HSD

    paper: ClassVar[dict[str, Any]] = {"mask_share": 0.6}


class Cloze(SequenceModel):
    """BERT4Rec alone: it learns to fill masked items, and predicts at a mask placed after the history."""

    config: BERT4RecConfig

    def build(self, history_shape: Any = None) -> None:
        initializer = keras.initializers.RandomNormal(stddev=STDDEV)
        self.mask_token = self.add_weight((self.config.width,), initializer, name="mask_token")
        super().build()

    def call(self, history: tf.Tensor, user: tf.Tensor, training: bool = False) -> tf.Tensor:
        history = tf.pad(most_recent(history, lengths_of(history), self.config.max_length - 1), [[0, 0], [0, 1]])
        items, lengths, user = self.embed(history, user)
        masked = tf.range(tf.shape(history)[1]) == lengths[:, None]
        return self.backbone(self._with_masks(items, masked), lengths + 1, user, training=training)

    def examples(self, rng: Generator) -> Examples:
        length = self.config.max_length - 1
        if self.config.examples == "every":
            return windows(self.events, length, rng)
        return predicting(self.events, last_events(self.events), length)

    def batch(self, examples: Examples, rng: Generator) -> Batch:
        sequences = padded(self.events.items, examples.starts, examples.stops + 1)
        masked = (rng.random(sequences.shape) < self.config.mask_share) & (sequences != PADDING)
        unmasked = np.flatnonzero(~masked.any(1))
        masked[unmasked, examples.lengths[unmasked]] = True
        rows, columns = np.nonzero(masked)
        return to_batch(self.events, examples, examples.starts[rows] + columns) | {
            "history": sequences,
            "masked": masked,
        }

    def forward(self, batch: Batch) -> Forward:
        items, lengths, _ = self.embed(batch["history"], batch["user"], training=True)
        items = self._with_masks(items, batch["masked"])
        states = self.backbone.encode(items, padding_bias(items, lengths), self.backbone.blocks, training=True)
        return self.against_targets(tf.gather_nd(states, tf.where(batch["masked"])), batch)

    def _with_masks(self, items: tf.Tensor, masked: tf.Tensor) -> tf.Tensor:
        return tf.where(masked[..., None], self.mask_token, items)


class BERT4Rec(Transformer):
    """A Transformer that reads both ways. Behind HSD it has no mask token."""

    config_class = BERT4RecConfig

    @property
    def standalone(self) -> type[SequenceModel] | None:
        return Cloze if self.config.mask_share else None
