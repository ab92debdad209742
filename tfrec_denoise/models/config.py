"""The settings that every model shares. Field defaults are the `best` preset."""

import math
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from tfrec_denoise.config import Config, Share
from tfrec_denoise.data.split import TRAIN, VALID, Method, Split

Metric = Literal["HR@5", "HR@10", "HR@20", "NDCG@5", "NDCG@10", "NDCG@20", "MRR@5", "MRR@10", "MRR@20"]
SAMPLED_PROTOCOL = {"candidates": "sampled", "seen_items": "remove"}  # S²HyRec's
_LEAST_EVENTS_TRAINED = 1_200_000
_MOST_SCORES = 10**10  # of one evaluation
# What stored work has used unless it says otherwise. Add a setting here when its default or its rule changes.
_FIRST_DEFAULTS = {"warm_start": False, "width": 64, "min_epochs": 12, "max_evaluated": 100_000, "fan_out": 0}


class Protocol(Config):
    """How events are held out and ranked."""

    split: Method = "leave-one-out"
    held_out_share: Annotated[float, Field(gt=0, lt=0.5)] = 0.1  # of a time split, for each held-out part
    candidates: Literal["all", "sampled"] = "all"
    sampled_negatives: PositiveInt = 999
    seen_items: Literal["remove", "keep"] = "remove"
    max_evaluated: PositiveInt = 100_000  # beyond this many targets, a fixed sample stands for them

    @property
    def served_seen_items(self) -> str:
        """What recommendations do with seen items unless told otherwise: what evaluation did."""
        return "remove" if self.candidates == "sampled" else self.seen_items


class ModelConfig(Protocol):
    """A model, how it is trained, and its protocol."""

    model: str
    preset: Literal["best", "paper"] = "best"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    width: PositiveInt = 64
    max_length: PositiveInt = 50
    transitions: bool = True  # add transition counts to the score, weighted on validation events

    loss: Literal["softmax", "bpr", "hinge", "retrieval"] = "softmax"
    pool_size: NonNegativeInt = 1024  # negatives that a batch shares; 0 for every item
    negatives: PositiveInt = 1  # for each target of a pairwise loss
    mask_seen: bool = True  # where seen items are removed, the softmax leaves them out too
    batch_size: PositiveInt = 256
    learning_rate: PositiveFloat = 3e-3
    rate_decay: Annotated[float, Field(gt=0, le=1)] = 1.0  # for each epoch
    l2: NonNegativeFloat = 0.0
    clip_norm: PositiveFloat | None = None
    mixed_precision: bool = False  # for processors that multiply bfloat16 faster
    averaging: Share = 0.8  # the decay of a running average of each epoch's weights; 0 for none

    epochs: PositiveInt = 200
    patience: PositiveInt = 4
    min_epochs: NonNegativeInt = 12  # a network can linger at the level of popularity for longer than `patience`
    monitor: Metric = "NDCG@10"
    max_monitored: PositiveInt = 10_000  # validation targets ranked after each epoch
    refit_for_test: bool = True  # train on with the validation events before testing
    refit_for_serving: bool = True  # then train on with all events, for weights that are never evaluated
    refit_share: NonNegativeFloat = 0.2  # the length of each refit, as a share of the best epoch's number

    paper: ClassVar[dict[str, Any]] = {
        "seen_items": "keep",
        "transitions": False,
        "mask_seen": False,
        "averaging": 0.0,
        "patience": 10,
        "min_epochs": 0,
        "refit_for_test": False,
        "refit_for_serving": False,
    }

    @property
    def title(self) -> str:
        return self.model

    @classmethod
    def with_preset(cls, **settings: Any) -> Self:
        """The given settings over those of their preset. Each class's `paper` adds to its parents'."""
        preset: dict[str, Any] = {}
        if settings.get("preset") == "paper":
            for ancestor in reversed(cls.__mro__):
                preset |= vars(ancestor).get("paper", {})
        return cls(**(preset | settings))

    def rules(self, split: Split) -> dict[str, Any]:
        """The `best` settings that follow from the data's statistics."""
        few_items = {"pool_size": 0} if split.events.num_items <= 2 * self.pool_size else {}
        # The larger the share of events that a refit adds, the longer it takes to learn them.
        trained, added = np.bincount(split.parts)[[TRAIN, VALID]]
        return few_items | {
            "seen_items": "keep" if split.repeat_share > 0.2 else "remove",
            "refit_share": round(float(np.clip(3.5 * added / trained, 0.1, 0.7)), 2),
            "min_epochs": min(self.min_epochs, math.ceil(_LEAST_EVENTS_TRAINED / trained)),
            "max_evaluated": int(np.clip(_MOST_SCORES // split.events.num_items, 10_000, self.max_evaluated)),
        }

    def continuing(self, stored: dict[str, Any] | None) -> Self:
        """This config, for work that was stored with those settings: no newer default changes it."""
        if stored is None:
            return self
        kept = {key: stored.get(key, first) for key, first in _FIRST_DEFAULTS.items() if key in type(self).model_fields}
        return type(self)(**(kept | self.model_dump(exclude_unset=True)))

    def adapted(self, split: Split) -> Self:
        """This config, with `rules` deciding what neither the user nor the preset has set."""
        if self.preset == "paper":
            return self
        return type(self)(**(self.rules(split) | self.model_dump(exclude_unset=True)))
