"""Choosing, on validation events, how much the transition counts add to a network's scores."""

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from tfrec_denoise.data.chunks import chunks
from tfrec_denoise.evaluation.ranking import Cases
from tfrec_denoise.layers.sequences import cells, without
from tfrec_denoise.layers.transitions import TransitionScores
from tfrec_denoise.models.base import HISTORY_AND_USER, Recommender

_SHORTLIST = 150
_FIRST_GUESS = 1.0  # every weight of the mix, for drawing up the shortlists
_RIDGE = 0.05
_LEAST_NETWORK_WEIGHT = 0.02


def choose_blend(model: Recommender, transitions: TransitionScores, cases: Cases) -> None:
    """Fit a softmax over each case's shortlist, on the network's score, log popularity and each term of the mix.

    Dividing by the network's weight then leaves its own scores as they are.
    """
    transitions.mix.assign(np.full(transitions.mix.shape, _FIRST_GUESS))
    transitions.popularity_weight.assign(0.1)
    features, chosen = _shortlists(model, transitions, cases)
    if not len(chosen):
        return
    spread = features[..., 0].std(1).mean()
    features[..., 0] /= spread or 1
    prior = np.r_[spread > 0, 0.1, np.full(features.shape[2] - 2, _FIRST_GUESS / 4)]
    present = features[..., 1] >= 0
    flat, own = features.reshape(-1, features.shape[2]), features[np.arange(len(chosen)), chosen].sum(0)

    def cost(weights: NDArray) -> tuple[float, NDArray]:
        logits = np.where(present, (flat @ weights.astype(np.float32)).reshape(present.shape), -np.inf)
        log_chances = log_softmax(logits, 1)
        loss = -log_chances[np.arange(len(chosen)), chosen].sum(dtype=np.float64)
        gradient = np.exp(log_chances).ravel() @ flat - own
        return loss + _RIDGE * np.square(weights - prior).sum(), gradient + 2 * _RIDGE * (weights - prior)

    bounds = [(_LEAST_NETWORK_WEIGHT, None)] + [(None, None)] * (len(prior) - 1)
    weights = minimize(cost, prior, jac=True, bounds=bounds, options={"maxiter": 100}).x
    if spread:
        weights *= spread / weights[0]
    transitions.popularity_weight.assign(weights[1])
    transitions.mix.assign(weights[2:].reshape(transitions.mix.shape))


def _shortlists(model: Recommender, transitions: TransitionScores, cases: Cases) -> tuple[NDArray, NDArray]:
    """[cases, shortlist, features] and the target's place, for the cases whose target made the shortlist.

    A place with no item has -1 for its log popularity.
    """
    size, mixed = min(_SHORTLIST, model.num_items), int(np.prod(transitions.mix.shape))

    @tf.function(input_signature=HISTORY_AND_USER, autograph=False)
    def shortlist(history: tf.Tensor, user: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        query, recent, trust = model.read(history, user)
        dense = tf.matmul(query, model.item_matrix(), transpose_b=True)
        seen = history if model.config.served_seen_items == "remove" else history[:, :0]
        best, items = tf.math.top_k(without(transitions(dense, recent, trust), seen), size)
        items = tf.where(best > -np.inf, items, 0)
        recency, source, linked, strengths = transitions.links(recent, trust)
        place = tf.scatter_nd(cells(items), tf.zeros_like(items) + tf.range(1, size + 1), tf.shape(dense))
        place = tf.gather_nd(place, linked)
        listed = tf.where(place > 0)[:, 0]
        source, linked, strengths, place = (tf.gather(x, listed) for x in (source, linked, strengths, place))
        terms = tf.reshape(tf.gather(recency, source)[:, :, None] * strengths[:, None], [-1, mixed])
        terms = tf.scatter_nd(tf.stack([linked[:, 0], place - 1], 1), terms, [tf.shape(user)[0], size, mixed])
        popularity = tf.where(items > 0, tf.gather(transitions.log_counts.value, items), -1.0)
        return items, tf.concat([tf.stack([tf.gather(dense, items, batch_dims=1), popularity], 2), terms], 2)

    features, places = [], []
    for rows in chunks(cases.lengths, model.num_items):
        history, user, target = cases.inputs(rows)
        items, values = shortlist(history, user)
        row, place = np.nonzero(items.numpy() == target[:, None])
        features.append(values.numpy()[row])
        places.append(place)
    return np.concatenate(features), np.concatenate(places)
