import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from scipy.optimize import brentq

from tfrec_denoise.layers.entmax import entmax
from tfrec_denoise.layers.randomness import seeded
from tfrec_denoise.layers.weights import named_variables
from tfrec_denoise.models.baselines.fmlp import FrequencyFilter
from tfrec_denoise.models.baselines.srgnn import session_graph
from tfrec_denoise.registry import BACKBONES
from tfrec_denoise.training.pipeline import Batches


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


def test_lightgcn_is_the_mean_of_the_powers_of_the_normalised_adjacency(events_of, model_of):
    model = model_of(events_of([[1, 2, 2], [2, 3]]), "lightgcn", width=4, graph_layers=2)
    model.refresh()
    adjacency = np.zeros((6, 6))
    adjacency[[0, 0, 1, 1], [3, 4, 4, 5]] = [1 / np.sqrt(2), 1 / 2, 1 / 2, 1 / np.sqrt(2)]
    adjacency += adjacency.T
    expected = (np.eye(6) + adjacency + adjacency @ adjacency) / 3 @ model.node_table.numpy()
    assert_allclose(np.vstack([model.user_vectors.table.numpy(), model.item_matrix()]), expected, atol=1e-6)


@pytest.fixture
def first_step(log, small, model_of):
    """A model under the `paper` preset, a batch, and the names of the weights that its loss has a gradient for."""

    def take(model, **settings):
        recommender = model_of(log.events, **small(model, preset="paper", max_length=3, **settings))
        batches = Batches(recommender, 16)
        batch = batches.make(batches.plan(0)[0], 0, 0, 0)
        weights = {name: weight for name, weight in named_variables(recommender).items() if weight.trainable}
        with tf.GradientTape() as tape:
            loss = recommender.batch_loss(batch)
        gradients = tape.gradient(loss, weights)
        return recommender, batch, [name for name, gradient in gradients.items() if gradient is not None]

    return take


def queries_of(model, history):
    model.refresh()
    return model(tf.constant([history]), tf.constant([0])).numpy()


@pytest.mark.parametrize(
    ("model", "switch", "gone"),
    [
        ("s2hyrec", {"global_view": "none"}, ("hypergraphs", "cross_view_loss")),
        ("s2hyrec", {"global_view": "graph"}, ("hypergraphs",)),
        ("s2hyrec", {"slice_fusion": "sum"}, ("slice_fusions.0.to_query",)),
        ("s2hyrec", {"slice_fusion": "gru"}, ("slice_fusions.0.to_query",)),
        ("s2hyrec", {"ssl_weight": 0}, ("cross_view_loss",)),
        ("s2hyrec", {"sequence": "none"}, ("sequence",)),
        ("hsd", {"without": "long-term"}, ("user_vectors",)),
        ("hsd", {"without": "sequence-level"}, ("autoencoder", "context_discriminator")),
        ("hsd", {"without": "signals"}, ("user_vectors", "intent", "autoencoder", "context_discriminator")),
    ],
)
def test_an_ablation_trains_and_scores_without_its_part(model, switch, gone, first_step):
    recommender, _, trained = first_step(model, **switch)
    assert len(trained) > 5
    assert not [name for name in trained if name.startswith(gone)]
    assert queries_of(recommender, [1, 2]).std() > 0


@pytest.mark.parametrize(
    ("model", "parts"),
    [
        ("s2hyrec", "hypergraphs cross_view_loss slice_fusions.0.to_query sequence"),
        ("hsd", "user_vectors intent autoencoder context_discriminator"),
    ],
)
def test_the_whole_model_trains_every_part_that_an_ablation_takes_away(model, parts, first_step):
    trained = first_step(model)[2]
    assert [part for part in parts.split() if not any(name.startswith(part) for name in trained)] == []


@pytest.mark.parametrize(("sequence", "knows_order"), [("attention", True), ("pooled", False)])
def test_only_the_released_pooling_loses_the_order(sequence, knows_order, first_step):
    model = first_step("s2hyrec", sequence=sequence)[0]
    assert np.allclose(queries_of(model, [1, 2, 3]), queries_of(model, [3, 2, 1]), atol=1e-4) != knows_order


@pytest.mark.parametrize(("without", "reads_target"), [(None, True), ("short-term", False)])
def test_only_the_short_term_signal_lets_the_gates_read_the_target(without, reads_target, first_step):
    model, batch, _ = first_step("hsd", backbone="stamp", without=without)
    model.item_encoder.table.assign(100 * model.item_encoder.table)

    def queries(targets):
        with seeded(0):
            return model.forward(batch | {"target": targets}).queries

    assert np.array_equal(queries(batch["target"]), queries(np.roll(batch["target"], 1))) != reads_target


@pytest.mark.parametrize("backbone", BACKBONES)
def test_every_backbone_trains_behind_the_papers_gates(backbone, first_step):
    model, _, trained = first_step("hsd", backbone=backbone)
    assert {name for name, weight in named_variables(model).items() if weight.trainable} == set(trained)
