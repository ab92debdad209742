import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from tfrec_denoise.data.graph import Hops
from tfrec_denoise.layers.graph import as_tensors, propagate, sparse_matmul
from tfrec_denoise.layers.s2hyrec import (
    CrossViewLoss,
    Hypergraph,
    PooledSequence,
    SequenceAttention,
    SliceAttention,
    SliceGRU,
    sigma,
)

CLOSE = {"rtol": 1e-3, "atol": 1e-4}


def test_eq_2_to_5_factored_hypergraph_equals_the_dense_one_with_its_gradients(normal, randomized):
    table = tf.constant(0.3 * normal(9, 4))
    layer = randomized(Hypergraph(hyperedges=6, depth=3, dropout=0.5), table)
    probe = normal(9, 4)

    def dense():
        h = table @ layer.w.value
        z = sigma(tf.transpose(h) @ table)
        for mapping in layer.mappings:
            z = sigma(tf.transpose(mapping.kernel.value) @ z) + z
        return sigma(h @ z)

    results = []
    for form in (dense, lambda: sigma(table @ layer(table))):
        with tf.GradientTape() as tape:
            tape.watch(table)
            value = form()
            total = tf.reduce_sum(value * probe)
        results.append([value, *tape.gradient(total, [table, *layer.trainable_weights])])
    for expected, got in zip(*results, strict=True):
        assert_allclose(got, expected, **CLOSE)


def test_sparse_product_and_its_gradient(rng, normal):
    matrix = normal(5, 7) * (rng.random((5, 7)) < 0.4)
    x, probe = tf.constant(normal(7, 3)), normal(5, 3)
    with tf.GradientTape() as tape:
        tape.watch(x)
        product = sparse_matmul(as_tensors(csr_array(matrix)), x)
        total = tf.reduce_sum(product * probe)
    assert_allclose(product, matrix @ x.numpy(), **CLOSE)
    assert_allclose(tape.gradient(total, x), matrix.T @ probe, **CLOSE)


def test_eq_6_and_7_message_passing(rng, normal, plain):
    a = (rng.random((4, 6)) < 0.5).astype(np.float32)
    users, items = normal(4, 3), normal(6, 3)
    u1, v1 = plain.sigma(a @ items), plain.sigma(a.T @ users)
    u2, v2 = plain.sigma(a @ v1), plain.sigma(a.T @ u1)
    both = csr_array(np.block([[np.zeros((4, 4)), a], [a.T, np.zeros((6, 6))]]).astype(np.float32))
    got = propagate(np.vstack([users, items]), Hops([as_tensors(both)] * 2, np.arange(10)), sigma)
    assert_allclose(got, np.vstack([u1 + u2, v1 + v2]) / 2, **CLOSE)


@pytest.mark.parametrize("slices", [1, 3, 12])
def test_eq_8_to_10_attention_over_slices(slices, normal, randomized, plain):
    x = normal(slices, 5, 8)
    layer = randomized(SliceAttention(heads=4), x)
    expected = [plain.attention(layer, plain.norm(layer.norm, x[:, node]), 4).mean(0) for node in range(5)]
    assert_allclose(layer(x), expected, **CLOSE)


def test_attention_over_slices_survives_huge_scores(normal, randomized):
    x = normal(3, 5, 8)
    layer = randomized(SliceAttention(heads=4), x)
    layer.to_query.kernel.assign(1e4 * layer.to_query.kernel)
    assert np.isfinite(layer(x)).all()


def test_eq_12_contrastive_loss(normal, randomized, plain):
    temporal, global_view = normal(6, 4), normal(6, 4)
    layer = randomized(CrossViewLoss(temperature=0.2), temporal, global_view)
    projected = plain.linear(layer.w, temporal)
    cosines = np.array([[a @ b / np.linalg.norm(a) / np.linalg.norm(b) for b in global_view] for a in projected])
    odds = np.exp(cosines / 0.2)
    assert_allclose(layer(temporal, global_view), -np.log(odds.diagonal() / odds.sum(1)).sum(), **CLOSE)


def test_eq_13_to_15_sequence_attention(normal, randomized, plain):
    items, lengths = normal(3, 5, 8), np.array([5, 2, 1], np.int32)
    layer = randomized(SequenceAttention(max_length=7, depth=2, heads=2), items, lengths)
    for got, row, length in zip(layer(items, lengths), items, lengths, strict=True):
        x = row[:length] + layer.positions.numpy()[:length][::-1]
        for norm, attention in zip(layer.norms, layer.attentions, strict=True):
            x = plain.norm(norm, x + plain.attention(attention, x, 2))
        assert_allclose(got, x.sum(0), **CLOSE)


def test_the_released_pooling_loses_order_and_the_equations_do_not(normal, randomized):
    items, lengths = normal(1, 4, 8), np.array([4], np.int32)
    pooled = randomized(PooledSequence(7, 1, 2), items, lengths)
    attended = randomized(SequenceAttention(7, 1, 2), items, lengths)
    backwards = items[:, ::-1].copy()
    assert_allclose(pooled(items, lengths), pooled(backwards, lengths), **CLOSE)
    assert not np.allclose(attended(items, lengths), attended(backwards, lengths), **CLOSE)


@pytest.mark.parametrize("make", [lambda: SliceAttention(2), lambda: SliceGRU(4)])
def test_slices_fuse_the_same_by_parts(make, normal, randomized, monkeypatch):
    x = normal(3, 7, 4)
    layer = randomized(make(), x)
    monkeypatch.setattr("tfrec_denoise.layers.graph._ROWS_PER_CHUNK", 3)
    assert_allclose(layer.fuse(tf.constant(x), training=False), layer(x), **CLOSE)
