"""The term that a model's own network gives."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfrec_denoise.layers.tracing import Traced
from tfrec_denoise.scoring.histories import HISTORIES_SPEC, Histories
from tfrec_denoise.scoring.term import ScoreTerm


class NetworkTerm(ScoreTerm):
    """The dot product of a history's query vector and an item's vector.

    Args:
        num_items: the size of the catalogue.
        query: maps gated histories to [batch, width].
        item_matrix: gives [items + 1, width].
    """

    prior = 1.0

    def __init__(
        self,
        num_items: int,
        query: Callable[[Histories], tf.Tensor],
        item_matrix: Callable[[], tf.Tensor],
        **kwargs: Any,
    ) -> None:
        super().__init__(num_items, **kwargs)
        # Traced once for validation, evaluation, lists and every signature of an export.
        self.query = Traced(query, HISTORIES_SPEC)
        self.item_matrix = item_matrix

    def scores(self, histories: Histories, coefficients: tf.Tensor | float = 1.0) -> tf.Tensor:
        """[batch, items + 1]."""
        return tf.matmul(coefficients * self.query(histories), self.item_matrix(), transpose_b=True)

    def add_scores(self, scores: tf.Tensor | None, histories: Histories, coefficients: tf.Tensor) -> tf.Tensor:
        """As the first term it is given no `scores`, which spares a pass over them."""
        own = self.scores(histories, coefficients)
        return own if scores is None else scores + own

    def features(self, histories: Histories, shortlist: tf.Tensor) -> tf.Tensor:
        return tf.matmul(tf.gather(self.item_matrix(), shortlist), self.query(histories)[..., None])
