"""HSD: Hierarchical Item Inconsistency Signal Learning for Sequence Denoising (Zhang et al., CIKM 2022)."""

from typing import Any, ClassVar, Literal

import numpy as np
import tensorflow as tf
from numpy.random import Generator
from pydantic import PositiveFloat, PositiveInt

from tfrec_denoise.config import Share
from tfrec_denoise.data.batches import Batch
from tfrec_denoise.data.negatives import unseen_from_pool
from tfrec_denoise.layers.hsd import (
    ContextAutoencoder,
    ContextDiscriminator,
    IntentDiscriminator,
    drop_noise,
    easiest,
    gumbel_gate,
    long_term_loss,
    reconstruction_loss,
)
from tfrec_denoise.layers.sequences import last, lengths_of, mask_of, most_recent
from tfrec_denoise.models.backbones.base import Backbone, BackboneConfig
from tfrec_denoise.models.base import Forward
from tfrec_denoise.models.sequence import SequenceModel

_STEPS_PER_ANNEALING = 40
_ANNEALING_RATE = 1e-3
_LEAST_TEMPERATURE = 1e-3
_NEGATIVE_POOL = 1024


class HSDConfig(BackboneConfig):
    """HSD's own settings. Its backbone's settings join them."""

    backbone: str = "sasrec"
    gates: Literal["supervised", "paper"] = "supervised"

    # The rest belongs to the paper's gates.
    # The paper's three ablations, and "signals": a control with none of them, whose gates are fair coins.
    without: Literal["long-term", "short-term", "sequence-level", "signals"] | None = None
    temperature: PositiveFloat = 0.5  # τ, before annealing
    curriculum_share: Share = 0.2  # M
    curriculum_epochs: PositiveInt = 10  # T
    autoencoder_dropout: Share = 0.3
    discriminator_dropout: Share = 0.2

    paper: ClassVar[dict[str, Any]] = {"backbone": "bert4rec", "gates": "paper", "loss": "softmax"}

    @property
    def title(self) -> str:
        return f"{self.model}+{self.backbone}"

    def has(self, signal: str) -> bool:
        return self.without not in (signal, "signals")


class HSD(SequenceModel):
    """Drops the items that both the user's intent and their context reject, before a backbone reads them."""

    config_class = HSDConfig
    config: HSDConfig
    reads_user = True
    trains_every_position = False  # the gates read the whole sequence, and so each position's target

    def __init__(self, config: HSDConfig, num_users: int, num_items: int, backbone: Backbone, **kwargs: Any) -> None:
        super().__init__(config, num_users, num_items, backbone, **kwargs)
        self.intent_discriminator = IntentDiscriminator(config.discriminator_dropout)
        self.autoencoder = ContextAutoencoder(config.autoencoder_dropout)
        self.context_discriminator = ContextDiscriminator(config.autoencoder_dropout)

    def call(self, history: tf.Tensor, user: tf.Tensor, training: bool = False) -> tf.Tensor:
        items, lengths, user = self.embed(history, user)
        return self.backbone(*drop_noise(items, lengths, self._noise(items, lengths, intent=user)[0]), user)

    def signals(self, history: tf.Tensor, user: tf.Tensor) -> dict[str, tf.Tensor]:
        items, lengths, user = self.embed(most_recent(history, lengths_of(history), self.config.max_length), user)
        scores = {} if self.config.without == "signals" else {"against intent": self.intent_discriminator(items, user)}
        if self.config.has("sequence-level"):
            scores["against context"] = self.context_discriminator(items, self.autoencoder(items, lengths))
        dropped = self._noise(items, lengths, intent=user)[0] * mask_of(items, lengths)
        return {name: tf.nn.softmax(both)[..., 1] for name, both in scores.items()} | {"dropped": dropped}

    def complete(self, batch: Batch, rng: Generator) -> Batch:
        pool, draws, _ = unseen_from_pool(self.events, batch["user"], 1, _NEGATIVE_POOL, rng)
        return batch | {
            "long_term_negative": pool[draws[:, 0]],
            "temperature": np.float32(self.temperature(batch["step"])),
            "mu": np.float32(self.mu(batch["epoch"])),
        }

    def forward(self, batch: Batch) -> Forward:
        items, lengths, user = self.embed(batch["history"], batch["user"], training=True)
        # Eq. 2: the short-term intent is the next item, which only training knows.
        intent = self.vectors_of(batch["target"]) if self.config.has("short-term") else user
        noise, reconstruction = self._noise(items, lengths, intent, batch["temperature"])
        queries = self.backbone(*drop_noise(items, lengths, noise), user, training=True)  # Eq. 11

        hard_share = self.config.curriculum_share - batch["mu"] if self.config.has("sequence-level") else 0.0
        easy = easiest(reconstruction[None], tf.ones_like(reconstruction)[None], hard_share)[0]
        weights = easy / tf.reduce_sum(easy)
        penalty = tf.reduce_sum(weights * reconstruction)  # Eq. 15
        if self.config.has("long-term"):
            negative = self.vectors_of(batch["long_term_negative"])
            penalty += tf.reduce_mean(long_term_loss(user, items, negative, lengths, batch["mu"]))
        return self.against_targets(queries, batch)._replace(weights=weights, penalty=penalty)

    def temperature(self, step: int) -> float:
        """τ at a step counted from 0: every 40 steps it is multiplied by exp(-0.001 × steps so far)."""
        times = (int(step) + 1) // _STEPS_PER_ANNEALING
        exponent = _ANNEALING_RATE * _STEPS_PER_ANNEALING * times * (times + 1) / 2
        return max(_LEAST_TEMPERATURE, self.config.temperature * np.exp(-exponent))

    def mu(self, epoch: int) -> float:
        """μ at an epoch counted from 0: it rises from 0 to M over the first T epochs."""
        return self.config.curriculum_share * min(1, epoch / max(1, self.config.curriculum_epochs - 1))

    def _noise(
        self, items: tf.Tensor, lengths: tf.Tensor, intent: tf.Tensor, temperature: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Eq. 10's r [batch, length], and Eq. 7's loss [batch]. A temperature means training."""
        training, no_loss = temperature is not None, tf.zeros_like(lengths, tf.float32)
        if self.config.without == "signals":
            coins = tf.zeros([tf.shape(items)[0], tf.shape(items)[1], 2])
            return gumbel_gate(coins, temperature) * gumbel_gate(coins, temperature), no_loss
        if not self.config.has("long-term") and not training:
            intent = last(items, lengths)  # with no user vector learnt, the latest item is the best guess
        a = gumbel_gate(self.intent_discriminator(items, intent, training=training), temperature)
        if not self.config.has("sequence-level"):
            return a, no_loss
        decoded = self.autoencoder(items, lengths, training=training)
        b = gumbel_gate(self.context_discriminator(items, decoded, training=training), temperature)
        return a * b, reconstruction_loss(items, decoded, lengths)
