"""The term that a model's own network gives."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfrec_denoise.layers.sequences import cells
from tfrec_denoise.layers.tracing import Traced
from tfrec_denoise.scoring.histories import HISTORIES_SPEC, Histories
from tfrec_denoise.scoring.term import ScoreTerm


class NetworkTerm(ScoreTerm):
    """The dot product of a history's query vector and an item's vector.

    Args:
        num_items: the size of the catalogue.
        query: maps gated histories to [batch, width].
        item_matrix: gives [items + 1, width].
        with_repeats: add a second feature, the same product for a history's own items alone. A network has
            learnt those by heart, so it is worth less for them than for new ones.
    """

    def __init__(
        self,
        num_items: int,
        query: Callable[[Histories], tf.Tensor],
        item_matrix: Callable[[], tf.Tensor],
        with_repeats: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_items, **kwargs)
        # Traced once for validation, evaluation, lists and every signature of an export.
        self.query = Traced(query, HISTORIES_SPEC)
        self.item_matrix = item_matrix
        self.with_repeats = with_repeats
        self.num_features = 2 if with_repeats else 1
        self.first_guess = self.prior = (1.0, 0.0)[: self.num_features]

    def scores(self, histories: Histories) -> tf.Tensor:
        """[batch, items + 1]."""
        return tf.matmul(self.query(histories), self.item_matrix(), transpose_b=True)

    def add_scores(self, scores: tf.Tensor | None, histories: Histories, coefficients: tf.Tensor) -> tf.Tensor:
        """As the first term it is given no `scores`, which spares a pass over them."""
        products = tf.matmul(coefficients[0] * self.query(histories), self.item_matrix(), transpose_b=True)
        if self.with_repeats:
            own = tf.gather(products, histories.items, batch_dims=1) * (1 + coefficients[1] / coefficients[0])
            products = tf.tensor_scatter_nd_update(products, cells(histories.items), own)  # an item can occur twice
        return products if scores is None else scores + products

    def features(self, histories: Histories, shortlist: tf.Tensor) -> tf.Tensor:
        products = tf.linalg.matvec(tf.gather(self.item_matrix(), shortlist), self.query(histories))
        if not self.with_repeats:
            return products[..., None]
        is_own = tf.reduce_any(shortlist[:, :, None] == histories.items[:, None], 2)
        return tf.stack([products, tf.where(is_own, products, 0.0)], 2)
