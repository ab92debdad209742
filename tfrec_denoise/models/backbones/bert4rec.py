"""BERT4Rec (Sun et al., CIKM 2019)."""

from typing import Annotated, Any, ClassVar

import keras
import numpy as np
import tensorflow as tf
from numpy.random import Generator
from pydantic import Field

from tfrec_denoise.config import Share
from tfrec_denoise.data.batches import Batch, Examples, last_events, predicting, windows
from tfrec_denoise.layers.attention import padding_bias
from tfrec_denoise.layers.transformer import STDDEV
from tfrec_denoise.models.backbones.transformer import Transformer, TransformerConfig
from tfrec_denoise.models.neural import Forward
from tfrec_denoise.models.sequence import SequenceModel
from tfrec_denoise.scoring.histories import Histories


class BERT4RecConfig(TransformerConfig):
    max_length: Annotated[int, Field(ge=2, le=1_000_000)] = 50
    """The most recent items that the network reads, with the mask after them."""
    mask_share: Share = 0.3
    """The share of items that training masks. 0 trains it on the next item, as behind HSD."""

    paper: ClassVar[dict[str, Any]] = {"mask_share": 0.6}


class Cloze(SequenceModel):
    """BERT4Rec alone: it learns to fill masked items, and predicts at a mask placed after the history."""

    config: BERT4RecConfig

    def build(self, history_shape: Any = None) -> None:
        initializer = keras.initializers.RandomNormal(stddev=STDDEV)
        self.mask_token = self.add_weight((self.config.width,), initializer, name="mask_token")
        super().build()

    def encode(self, histories: Histories, training: bool = False) -> tf.Tensor:
        items, lengths, user = self.embed(histories.most_recent(self.config.max_length - 1))
        items = tf.pad(items, [[0, 0], [0, 1], [0, 0]])
        masked = tf.range(tf.shape(items)[1]) == lengths[:, None]
        return self.backbone(self._with_masks(items, masked), lengths + 1, user, training=training)

    def examples(self, rng: Generator) -> Examples:
        length = self.config.max_length - 1
        if self.config.examples == "every":
            return windows(self.events, length, rng)
        return predicting(self.events, last_events(self.events), length)

    def batch(self, examples: Examples, rng: Generator) -> Batch:
        """Each history ends with its target. One that drew no mask gets one there."""
        histories = Histories.from_log(self.events, examples.starts, examples.stops + 1)
        masked = (rng.random(histories.items.shape) < self.config.mask_share) & histories.is_event
        unmasked = np.flatnonzero(~masked.any(1))
        masked[unmasked, examples.lengths[unmasked]] = True
        rows, columns = np.nonzero(masked)
        return {"histories": histories, "masked": masked} | self.target_arrays(examples.starts[rows] + columns)

    def forward(self, batch: Batch) -> Forward:
        items, lengths, _ = self.embed(batch["histories"], training=True)
        items = self._with_masks(items, batch["masked"])
        states = self.backbone.encode(items, padding_bias(items, lengths), self.backbone.blocks, training=True)
        return self.against_targets(tf.gather_nd(states, tf.where(batch["masked"])), batch)

    def _with_masks(self, items: tf.Tensor, masked: tf.Tensor) -> tf.Tensor:
        return tf.where(masked[..., None], self.mask_token, items)


class BERT4Rec(Transformer):
    """A Transformer that reads both ways. Behind HSD it has no mask token."""

    config_class = BERT4RecConfig

    @classmethod
    def standalone(cls, config: BERT4RecConfig) -> type[SequenceModel] | None:
        return Cloze if config.mask_share else None
