"""Choosing, on validation events, how much the sparse terms add to a network's scores."""

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from tfrec_denoise.data.chunks import chunks
from tfrec_denoise.data.interactions import PADDING
from tfrec_denoise.evaluation.ranking import Cases
from tfrec_denoise.layers.sequences import cells, largest, without
from tfrec_denoise.models.base import HISTORY_AND_USER, Recommender
from tfrec_denoise.scoring.transitions import TransitionScores

_SHORTLIST = 150
_FIRST_GUESS, _POPULARITY_GUESS = 1.0, 0.1  # the weights that draw up the shortlists
_RIDGE = 0.05
_LEAST_NETWORK_WEIGHT = 0.02


def choose_blend(model: Recommender, transitions: TransitionScores, cases: Cases) -> None:
    """Fit a softmax over each case's shortlist, on the network's score and on each sparse feature.

    Dividing by the network's weight then leaves its own scores as they are.
    """
    mixes = [transitions.mix] + ([] if model.repeats is None else [model.repeats.mix])
    variables = [transitions.popularity_weight, *mixes]
    mixed = sum(np.size(mix.numpy()) for mix in mixes)
    _assign(variables, np.r_[_POPULARITY_GUESS, np.full(mixed, _FIRST_GUESS)])
    features, present, chosen = _shortlists(model, transitions, cases)
    if not len(chosen):
        return
    spread = features[..., 0].std(1).mean()  # 0 if there is no network
    features[..., 0] /= spread or 1
    prior = np.r_[spread > 0, _POPULARITY_GUESS, np.full(mixed, _FIRST_GUESS / 4)]
    weights = _fit_softmax(features, present, chosen, prior)
    _assign(variables, weights[1:] * (spread / weights[0] if spread else 1))


def _assign(variables: list[keras.Variable], values: NDArray) -> None:
    ends = np.cumsum([np.size(variable.numpy()) for variable in variables])
    for variable, part in zip(variables, np.split(values, ends[:-1]), strict=True):
        variable.assign(part.reshape(variable.shape))


def _fit_softmax(features: NDArray, present: NDArray, chosen: NDArray, prior: NDArray) -> NDArray:
    """The weights of `features` [cases, shortlist, n] that best predict each case's `chosen` place."""
    rows = np.arange(len(chosen))
    flat, own = features.reshape(-1, len(prior)), features[rows, chosen].sum(0)

    def cost(weights: NDArray) -> tuple[float, NDArray]:
        logits = np.where(present, (flat @ weights.astype(np.float32)).reshape(present.shape), -np.inf)
        log_chances = log_softmax(logits, 1)
        loss = -log_chances[rows, chosen].sum(dtype=np.float64) + _RIDGE * np.square(weights - prior).sum()
        return loss, np.exp(log_chances).ravel() @ flat - own + 2 * _RIDGE * (weights - prior)

    bounds = [(_LEAST_NETWORK_WEIGHT, None)] + [(None, None)] * (len(prior) - 1)
    return minimize(cost, prior, jac=True, bounds=bounds, options={"maxiter": 100}).x


def _shortlists(model: Recommender, transitions: TransitionScores, cases: Cases) -> list[NDArray]:
    """For the cases whose target makes the shortlist: its features, its filled places, and the target's."""
    size = min(_SHORTLIST, model.num_items)

    @tf.function(input_signature=HISTORY_AND_USER, autograph=False)
    def shortlist(history: tf.Tensor, user: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        gated = model.gate(history, user)
        dense = model.dense_scores(gated, user)
        seen = history if model.config.served_seen_items == "remove" else history[:, :0]
        best, items = largest(without(model.with_sparse_terms(dense, history, gated), seen), size)
        items = tf.where(best > -np.inf, items, PADDING)
        places = tf.scatter_nd(cells(items), tf.zeros_like(items) + tf.range(1, size + 1), tf.shape(dense))

        def gathered(reached: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
            """Values of (row, item) cells, summed by place. Place 0 takes the items that are not listed."""
            index = tf.stack([reached[:, 0], tf.gather_nd(places, reached)], 1)
            return tf.scatter_nd(index, values, [tf.shape(user)[0], size + 1, values.shape[1]])[:, 1:]

        recency, source, linked, strengths = transitions.links(gated.history, gated.trust)
        listed = tf.where(tf.gather_nd(places, linked) > 0)[:, 0]
        source, linked, strengths = (tf.gather(x, listed) for x in (source, linked, strengths))
        features = [
            tf.gather(dense, items, batch_dims=1)[..., None],
            tf.gather(transitions.log_counts.value, items)[..., None],
            *(gathered(linked, scale[:, None] * strengths) for scale in tf.unstack(tf.gather(recency, source), axis=1)),
            *([] if model.repeats is None else [gathered(*model.repeats.features(history))]),
        ]
        return items, tf.concat(features, 2)

    found = []
    for rows in chunks(cases.lengths, model.num_items):
        history, user, target = cases.inputs(rows)
        items, features = (tensor.numpy() for tensor in shortlist(history, user))
        row, place = np.nonzero(items == target[:, None])
        found.append((features[row], items[row] != PADDING, place))
    return [np.concatenate(arrays) for arrays in zip(*found, strict=True)]
