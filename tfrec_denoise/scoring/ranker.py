"""The ranker, which puts a model's terms together, and its fit to held-out events."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from tfrec_denoise.data.interactions import PADDING
from tfrec_denoise.layers.tracing import Traced
from tfrec_denoise.scoring.eligibility import mask_ineligible, top_k
from tfrec_denoise.scoring.histories import HISTORIES_SPEC, Histories
from tfrec_denoise.scoring.term import ScoreTerm, per_feature

Terms = dict[str, ScoreTerm]  # the network's comes first

_SHORTLIST = 150  # well past the longest list that a metric reads
_RIDGE = 0.05  # a pull towards the priors that a few cases outweigh
_LEAST_NETWORK_COEFFICIENT = 0.02  # the others are divided by it
_MOST_ITERATIONS = 100


class _Shortlists(NamedTuple):
    """The cases whose target made the shortlist."""

    features: NDArray  # [cases, shortlist, features]
    is_filled: NDArray  # [cases, shortlist]
    target_place: NDArray  # [cases]


class LinearRanker(keras.Layer):
    """Scores an item by a weighted sum of every term's features. The network's first coefficient is 1."""

    def __init__(self, terms: Terms, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.coefficients = {
            name: self.add_weight((term.num_features,), "zeros", trainable=False, name=name)
            for name, term in terms.items()
        }
        self._assign(terms, per_feature(terms, "prior"))
        self.built = True

    def scores(self, terms: Terms, histories: Histories) -> tf.Tensor:
        """[batch, items + 1], for gated histories."""
        scores = None
        for name, term in terms.items():
            scores = term.add_scores(scores, histories, self.coefficients[name].value)
        return scores

    def fit(self, terms: Terms, cases: Iterable[tuple[Histories, NDArray]], removes_seen: bool) -> None:
        """Fit a softmax over each case's shortlist.

        Args:
            terms: the terms, which must not have learnt from the cases' targets.
            cases: chunks of gated histories, each with its target items.
            removes_seen: whether a history's own items are left off its shortlist.
        """
        self._assign(terms, per_feature(terms, "first_guess"))
        shortlists = self._shortlists(terms, cases, removes_seen)
        if not len(shortlists.target_place):
            return
        of_network = slice(terms["network"].num_features)
        spread = shortlists.features[..., 0].std(1).mean()  # 0 for a model of counts alone
        shortlists.features[..., of_network] /= spread or 1
        prior = per_feature(terms, "prior")
        prior[0] *= spread > 0
        coefficients = _fit_softmax(shortlists, prior)
        if spread:
            coefficients[of_network] /= spread
            coefficients /= coefficients[0]
        coefficients[0] = 1
        self._assign(terms, coefficients)

    def _assign(self, terms: Terms, coefficients: NDArray) -> None:
        start = 0
        for name, term in terms.items():
            self.coefficients[name].assign(coefficients[start : start + term.num_features])
            start += term.num_features

    def _shortlists(self, terms: Terms, cases: Iterable[tuple[Histories, NDArray]], removes_seen: bool) -> _Shortlists:
        def shortlist(histories: Histories) -> tuple[tf.Tensor, tf.Tensor]:
            scores = mask_ineligible(self.scores(terms, histories), histories, removes_seen)
            items, _ = top_k(scores, tf.fill(tf.shape(histories.user), _SHORTLIST))
            return items, tf.concat([term.features(histories, items) for term in terms.values()], 2)

        traced_shortlist = Traced(shortlist, HISTORIES_SPEC)
        chunks = []
        for histories, targets in cases:
            items, features = (tensor.numpy() for tensor in traced_shortlist(histories))
            rows, places = np.nonzero(items == targets[:, None])
            chunks.append(_Shortlists(features[rows], items[rows] != PADDING, places))
        return _Shortlists(*map(np.concatenate, zip(*chunks, strict=True)))


def _fit_softmax(shortlists: _Shortlists, prior: NDArray) -> NDArray:
    """The coefficients that best predict each target's place in its shortlist."""
    features, is_filled, target_place = shortlists
    rows = np.arange(len(target_place))
    flat_features = features.reshape(-1, len(prior))
    target_features = features[rows, target_place].sum(0)

    def loss_and_gradient(coefficients: NDArray) -> tuple[float, NDArray]:
        logits = (flat_features @ coefficients.astype(np.float32)).reshape(is_filled.shape)
        log_chances = log_softmax(np.where(is_filled, logits, -np.inf), 1)
        from_prior = coefficients - prior
        loss = -log_chances[rows, target_place].sum(dtype=np.float64) + _RIDGE * np.square(from_prior).sum()
        expected_features = np.exp(log_chances).ravel() @ flat_features
        return loss, expected_features - target_features + 2 * _RIDGE * from_prior

    bounds = [(_LEAST_NETWORK_COEFFICIENT, None)] + [(None, None)] * (len(prior) - 1)
    return minimize(loss_and_gradient, prior, jac=True, bounds=bounds, options={"maxiter": _MOST_ITERATIONS}).x
