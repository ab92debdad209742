"""What every model offers to training, evaluation and serving."""

from typing import Any, ClassVar, Self

import keras
import tensorflow as tf
from numpy.typing import NDArray

from tfrec_denoise.data.interactions import UNKNOWN_USER, Interactions
from tfrec_denoise.layers.randomness import seeded_weights
from tfrec_denoise.layers.tables import ResizableTable
from tfrec_denoise.layers.weights import name_layers
from tfrec_denoise.models.config import ModelConfig, config_class_for
from tfrec_denoise.noise.detector import NoiseDetector
from tfrec_denoise.noise.gate import Agree, Gate, GatedLog, alone
from tfrec_denoise.scoring.histories import Histories
from tfrec_denoise.scoring.network import NetworkTerm
from tfrec_denoise.scoring.popularity import PopularityTerm
from tfrec_denoise.scoring.ranker import LinearRanker, Terms
from tfrec_denoise.scoring.repeats import RepeatTerm
from tfrec_denoise.scoring.transitions import TransitionTerm

_PRODUCTS_PER_GATHER = 50  # the scores that a matrix product gives in the time that one is looked up


class Recommender(keras.Model):
    """A gate that weighs a history's events, named terms that score items, and a ranker that adds them up.

    A subclass defines the term `network` by `encode` and `item_matrix`, and gets the other terms as they are.

    Args:
        config: the model's settings.
        num_users: the number of users, who are numbered from 0. An unknown user is -1.
        num_items: the size of the catalogue. Items are numbered from 1, and 0 is padding.
        removes_seen: whether lists leave out a history's own items, unless a request says otherwise.
    """

    config_class: ClassVar[type[ModelConfig]] = ModelConfig
    fits_ranker: ClassVar[bool] = True  # False keeps each term's prior coefficient
    config: ModelConfig
    gate: Gate

    def __init__(
        self, config: ModelConfig, num_users: int, num_items: int, removes_seen: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.config = config
        self.num_users = num_users
        self.num_items = num_items
        self.removes_seen = removes_seen
        self.supports_jit = False  # the shapes of sparse terms and of batches depend on the data
        self.user_counts = self.add_weight((num_users,), "zeros", trainable=False, name="user_counts")
        self.item_counts = self.add_weight((num_items + 1,), "zeros", trainable=False, name="item_counts")
        self.terms = self.make_terms()
        self.ranker = LinearRanker(self.terms)
        self._gated_log: GatedLog | None = None

    # What a subclass defines.

    def encode(self, histories: Histories, training: bool = False) -> tf.Tensor:
        """[batch, width]: the query vector of each history."""
        raise NotImplementedError

    def item_matrix(self) -> tf.Tensor:
        """[items + 1, width]: each item's vector. Row 0 is the padding's."""
        raise NotImplementedError

    def make_gate(self) -> Gate:
        return Gate()

    def make_terms(self) -> Terms:
        with_repeats = self.config.transitions and not self.removes_seen
        terms: Terms = {"network": NetworkTerm(self.num_items, self.query, self.item_matrix, with_repeats)}
        if self.config.transitions:
            terms["popularity"] = PopularityTerm(self.num_items)
            terms["transitions"] = TransitionTerm(self.num_items)
        if with_repeats:
            terms["repeats"] = RepeatTerm(self.num_items)
        return terms

    def signals(self, histories: Histories) -> dict[str, tf.Tensor]:
        """What a denoising model's gates say of the recent items, by name; `dropped` is their verdict."""
        return {}

    # Scoring.

    def call(self, history: Any, user: Any = None, training: bool = False) -> tf.Tensor:
        """[batch, width]: the network's query vectors, for histories with no gaps and at most `max_length` items."""
        return self.encode(Histories.of(history, user), training)

    def scores(self, history: Any, user: Any = None) -> tf.Tensor:
        """Score every item: the one path of evaluation, `recommend`, `predict` and the SavedModel.

        Args:
            history: `Histories`, or item numbers [batch, length], oldest first. Zeros anywhere are skipped.
            user: user numbers [batch], beside item numbers. By default the users are unknown.

        Returns:
            [batch, items + 1]. An empty history is scored by popularity. No item is masked.
        """
        return self.gated_scores(self.gate(Histories.of(history, user)))

    def gated_scores(self, gated: Histories, network_only: bool = False) -> tf.Tensor:
        """`scores`, for histories that have passed the gate."""
        scores = self.network.scores(gated) if network_only else self.ranker.scores(self.terms, gated)
        return _unless_empty(gated, scores, self.item_counts.value)

    def candidate_scores(self, gated: Histories, items: tf.Tensor, network_only: bool = False) -> tf.Tensor:
        """The `gated_scores` of each row's `items` [batch, n], without those of the rest if they are far more."""
        has_counts = len(self.terms) > 1 and not network_only
        if has_counts or self.num_items < _PRODUCTS_PER_GATHER * items.shape[1]:
            return tf.gather(self.gated_scores(gated, network_only), items, batch_dims=1)
        scores = self.network.features(gated, items)[..., 0]
        return _unless_empty(gated, scores, tf.gather(self.item_counts.value, items))

    def query(self, gated: Histories) -> tf.Tensor:
        """`encode` for gated histories of any length, and for a user who may have had no training event."""
        is_known = tf.gather(self.user_counts, tf.maximum(gated.user, 0)) > 0
        return self(gated._replace(user=tf.where(is_known, gated.user, UNKNOWN_USER)))

    @property
    def network(self) -> NetworkTerm:
        return self.terms["network"]

    @property
    def detector(self) -> NoiseDetector | None:
        """The gate's noise detector, if it has one."""
        return self.gate.detector

    # Learning what needs no gradient.

    def initialize(self, events: Interactions, agree: Agree = alone) -> None:
        """`adapt` for the first time: also fit the gate, and set whatever weights start from the events."""
        self.gate.fit(events, self.config.seed, agree)
        self.adapt(events, agree)

    def adapt(self, events: Interactions, agree: Agree = alone) -> None:
        """Take the events to learn from. The model refers to them until the next call, and never saves them."""
        self._gated_log = None  # free the last stage's first
        self.user_counts.assign(events.lengths)
        self.item_counts.assign(events.item_counts)
        self._gated_log = self.gate.adapt(events, agree)

    @property
    def gated_log(self) -> GatedLog:
        """The events of the last `adapt`, as the gate let them through."""
        if self._gated_log is None:
            raise ValueError("The model has no events to learn from. Call `model.adapt(log.events)` first.")
        return self._gated_log

    def fit_terms(self) -> None:
        """Let every term learn from the adapted events."""
        for term in self.terms.values():
            term.fit(self.gated_log.counted)

    def refresh(self) -> None:
        """Recompute what scoring derives from the trained weights."""

    # Keras.

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        keras.saving.register_keras_serializable("tfrec_denoise")(cls)

    @classmethod
    def create(cls, config: ModelConfig, num_users: int, num_items: int, removes_seen: bool = True) -> Self:
        """A built model, with fresh weights that follow from the config's seed."""
        with seeded_weights(config.seed):
            model = cls(config, num_users, num_items, removes_seen)
            model.build((None, None))
        name_layers(model, "".join(letter if letter.isascii() and letter.isalnum() else "_" for letter in config.title))
        return model

    def build(self, history_shape: Any = None) -> None:
        """Make the weights of every sublayer."""
        self.gate = self.make_gate()
        self.encode(Histories.of(tf.ones([1, 1], tf.int32), tf.zeros([1], tf.int32)))

    def get_config(self) -> dict[str, Any]:
        return {
            "config": self.config.model_dump(mode="json"),
            "num_users": self.num_users,
            "num_items": self.num_items,
            "removes_seen": self.removes_seen,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        settings = config["config"]
        model_config = config_class_for(settings)(**settings)
        return cls.create(model_config, config["num_users"], config["num_items"], config["removes_seen"])

    def get_build_config(self) -> None:
        """`from_config` builds the model already."""

    def set_weights(self, weights: list[NDArray]) -> None:
        for variable, value in zip(self.weights, weights, strict=False):
            if isinstance(variable, ResizableTable):
                variable.assign(value)  # or Keras would refuse its new number of rows
        super().set_weights(weights)

    def predict_step(self, data: Any) -> tf.Tensor:
        """The `scores` of item numbers, of a pair of item numbers and users, or of `Histories`."""
        while isinstance(data, tuple | list) and len(data) == 1:
            (data,) = data
        is_pair = isinstance(data, tuple | list) and not isinstance(data, Histories)
        return self.scores(*data) if is_pair else self.scores(data)


def _unless_empty(gated: Histories, scores: tf.Tensor, fallback: tf.Tensor) -> tf.Tensor:
    is_empty = ~gated.is_event[:, :1]
    return tf.cond(tf.reduce_any(is_empty), lambda: tf.where(is_empty, fallback, scores), lambda: scores)
