import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from scipy.optimize import brentq

from tfrec_denoise.data.split import TRAIN
from tfrec_denoise.layers.entmax import entmax
from tfrec_denoise.models.baselines.fmlp import FrequencyFilter
from tfrec_denoise.models.baselines.srgnn import session_graph
from tfrec_denoise.models.factory import make_config, make_model
from tfrec_denoise.models.weights import named_variables
from tfrec_denoise.run.fitting import configure
from tfrec_denoise.training.trainer import Trainer


def plain_entmax(x, alpha):
    def weights(tau):
        return np.maximum((alpha - 1) * x - tau, 0) ** (1 / (alpha - 1))

    top = (alpha - 1) * x.max()
    return weights(brentq(lambda tau: weights(tau).sum() - 1, top - 1, top))


@pytest.mark.parametrize("alpha", [1.1, 1.5, 1.9])
def test_entmax_and_its_gradients(alpha):
    x, probe, step = np.array([1.0, 0.5, -3.0, 0.8, -1e9]), np.array([1.0, -2, 3, 0.5, 1]), 1e-5
    inputs = tf.constant(x, tf.float32), tf.constant(alpha)
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        weights = entmax(*inputs)
        total = tf.reduce_sum(weights * probe.astype(np.float32))
    by_x, by_alpha = tape.gradient(total, inputs)
    expected = plain_entmax(x, alpha)
    assert_allclose(weights, expected, atol=1e-5)
    assert_allclose(by_x, [(plain_entmax(x + step * e, alpha) - expected) @ probe / step for e in np.eye(5)], atol=2e-3)
    assert_allclose(by_alpha, (plain_entmax(x, alpha + step) - expected) @ probe / step, atol=2e-3)


def test_a_frequency_filter_is_a_circular_convolution():
    x, layer = np.random.default_rng(0).normal(size=(1, 6, 2)).astype(np.float32), FrequencyFilter()
    got = layer(x)[0]
    kernel = np.fft.irfft(layer.filter.numpy()[0] + 1j * layer.filter.numpy()[1], 6).T
    assert_allclose(got, sum(np.roll(x[0], shift, 0) * kernel[shift] for shift in range(6)), atol=1e-5)


def test_the_session_graph_of_sr_gnns_own_example():
    nodes = np.eye(5, dtype=np.float32)[[1, 2, 3, 2, 4, 0]]  # v1 v2 v3 v2 v4, then padding
    outgoing, incoming = session_graph((nodes @ np.arange(10, dtype=np.float32).reshape(5, 2))[None], tf.constant([5]))
    distinct = [0, 1, 2, 4]
    assert_allclose(
        (outgoing[0].numpy() @ nodes)[distinct, 1:], [[0, 1, 0, 0], [0, 0, 0.5, 0.5], [0, 1, 0, 0], [0] * 4]
    )
    assert_allclose(
        (incoming[0].numpy() @ nodes)[distinct, 1:], [[0] * 4, [0.5, 0, 0.5, 0], [0, 1, 0, 0], [0, 1, 0, 0]]
    )


def test_lightgcn_is_the_mean_of_the_powers_of_the_normalised_adjacency(events_of):
    model = make_model(make_config("lightgcn", width=4, graph_layers=2), 2, 3)
    model.observe(events_of([[1, 2, 2], [2, 3]]))
    model.refresh()
    adjacency = np.zeros((6, 6))
    adjacency[[0, 0, 1, 1], [3, 4, 4, 5]] = [1 / np.sqrt(2), 1 / 2, 1 / 2, 1 / np.sqrt(2)]
    adjacency += adjacency.T
    expected = (np.eye(6) + adjacency + adjacency @ adjacency) / 3 @ model.node_table.numpy()
    assert_allclose(np.vstack([model.user_vectors.table.numpy(), model.item_matrix()]), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "switch", "gone"),
    [
        ("s2hyrec", {"global_view": "none"}, ("hypergraphs", "cross_view_loss")),
        ("s2hyrec", {"global_view": "graph"}, ("hypergraphs",)),
        ("s2hyrec", {"slice_fusion": "sum"}, ("slice_fusions.0.to_query",)),
        ("s2hyrec", {"slice_fusion": "gru"}, ("slice_fusions.0.to_query",)),
        ("s2hyrec", {"ssl_weight": 0}, ("cross_view_loss",)),
        ("s2hyrec", {"sequence": "none"}, ("sequence",)),
        ("s2hyrec", {"sequence": "pooled"}, ()),
        ("hsd", {"without": "long-term"}, ("user_vectors",)),
        ("hsd", {"without": "short-term"}, ()),
        ("hsd", {"without": "sequence-level"}, ("autoencoder", "context_discriminator")),
        ("hsd", {"without": "signals"}, ("user_vectors", "intent", "autoencoder", "context_discriminator")),
    ],
)
def test_an_ablation_trains_and_scores_without_its_part(model, switch, gone, log, small):
    config, split = configure(log, small(model, preset="paper", **switch))
    trainer = Trainer(make_model(config, log.events.num_users, log.events.num_items))
    trainer.observe(split.up_to(TRAIN))
    weights = {name: weight for name, weight in named_variables(trainer.model).items() if weight.trainable}
    with tf.GradientTape() as tape:
        loss = trainer.loss(trainer.batch(trainer.plan(0)[0], 0, 0, 0))
    trained = [name for name, gradient in tape.gradient(loss, weights).items() if gradient is not None]
    assert len(trained) > 5
    assert not [name for name in trained if name.startswith(gone)]
    trainer.model.refresh()
    assert np.std(trainer.model.scores(tf.constant([[1, 2]]), tf.constant([0]))) > 0
