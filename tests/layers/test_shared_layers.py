import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import erf

from tfrec_denoise.layers.attention import causal_bias
from tfrec_denoise.layers.normalization import LayerNorm
from tfrec_denoise.layers.randomness import dropout, seeded
from tfrec_denoise.layers.sequences import add_at, compact, largest, lengths_of, most_recent
from tfrec_denoise.layers.transformer import TransformerBlock
from tfrec_denoise.layers.user_vectors import UserVectors


def test_layer_norm_has_the_same_gradient_in_closed_form(normal, randomized):
    x, probe = tf.constant(normal(3, 5, 8)), normal(3, 5, 8)
    layer = randomized(LayerNorm(), x)
    gradients = []
    for training in (True, False):
        with tf.GradientTape() as tape:
            tape.watch(x)
            total = tf.reduce_sum(layer(x, training=training) * probe)
        gradients.append(tape.gradient(total, x))
    assert_allclose(*gradients, atol=1e-5)


def test_transformer_block(normal, randomized, plain):
    x = normal(1, 5, 8)
    block = randomized(TransformerBlock(2, 6, 0.5, 0.5), x, x, causal_bias(x))
    attended = plain.linear(block.merge_heads, plain.attention(block.attention, x[0], 2, causal=True))
    middle = plain.norm(block.norm, x[0] + attended)
    inner = plain.linear(block.feed_forward.expand, middle)
    change = plain.linear(block.feed_forward.contract, inner * (1 + erf(inner / np.sqrt(2))) / 2)
    assert_allclose(block(x, x, causal_bias(x))[0], plain.norm(block.feed_forward.norm, middle + change), atol=1e-4)


def test_dropout_keeps_the_mean_and_follows_its_seed():
    ones = tf.ones([301, 333])
    with seeded(3):
        first, second = dropout(ones, 0.3, True).numpy(), dropout(ones, 0.3, True).numpy()
    with seeded(3):
        assert_array_equal(dropout(ones, 0.3, True), first)
    assert (first != second).any()
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert (first == 0).mean() == pytest.approx(0.3, abs=0.01)
    assert_array_equal(dropout(ones, 0.3, False), ones)


@given(st.lists(st.lists(st.integers(0, 3), min_size=6, max_size=6), min_size=1, max_size=4), st.integers(1, 8))
def test_compacting_and_keeping_the_most_recent(rows, limit):
    history = compact(tf.constant(rows), tf.constant(rows) != 0)
    for row, got in zip(rows, most_recent(history, lengths_of(history), limit).numpy().tolist(), strict=True):
        expected = [item for item in row if item][-limit:]
        assert got == expected + [0] * (len(got) - len(expected))


@given(st.integers(1, 700), st.integers(0, 99), st.floats(0, 1))
def test_the_largest_by_blocks_are_those_of_a_stable_sort(columns, seed, share):
    scores, k = np.random.default_rng(seed).integers(40, size=(3, columns)).astype(np.float32), int(share**3 * columns)
    best, places = largest(scores, k)
    assert_array_equal(places, np.argsort(-scores, kind="stable")[:, :k])
    assert_array_equal(best, -np.sort(-scores)[:, :k])


@pytest.mark.parametrize("gpus", [[], ["a GPU"]])
def test_values_are_added_at_their_cells_by_either_kernel(gpus, monkeypatch):
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: gpus)
    added = add_at(tf.ones([2, 3]), tf.constant([[1, 2], [0, 0], [1, 2]]), tf.constant([1.0, 2, 4]))
    assert_array_equal(added, [[3, 1, 1], [1, 1, 6]])


def test_an_unknown_user_gets_the_vector_that_known_users_imply(normal):
    summaries, slope = normal(200, 4), normal(4, 4)
    layer = UserVectors(200, 4)
    layer.table.assign(summaries @ slope + 1)
    layer.learn_estimate(np.arange(200), summaries)
    fresh = normal(2, 4)
    got = layer(np.array([-1, 7]), fresh)
    assert_allclose(got, [fresh[0] @ slope + 1, summaries[7] @ slope + 1], atol=0.02)
