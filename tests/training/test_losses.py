import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tfrec_denoise.data.batches import predicting
from tfrec_denoise.layers.optimizer import FusedAdam
from tfrec_denoise.models.neural import Forward
from tfrec_denoise.training.losses import Softmax
from tfrec_denoise.training.settings import Settings

HISTORIES = [[1, 2, 3, 4], [5, 5, 6]]
TARGETS = np.array([2, 3, 5, 6])


@pytest.fixture
def setting(events_of, model_of):
    """A loss, and a function that applies it to fixed queries and items with fresh negatives."""

    def make(items=8, **settings):
        events, rng = events_of(HISTORIES, items), np.random.default_rng(0)
        table, queries = (tf.constant(rng.normal(size=(n, 3)), tf.float32) for n in (items + 1, 4))
        model = model_of(events, "biasmf", **settings)
        loss = model.ranking_loss

        def apply():
            batch = model.batch(predicting(events, TARGETS, 5), rng)
            batch |= loss.negatives(batch, rng)
            vectors = tf.gather(table, batch["target"]), tf.gather(table, batch["pool"])
            return loss(Forward(queries, *vectors, batch["weight"]), batch), batch

        return table, queries, apply

    return make


@pytest.mark.parametrize(
    ("seen_items", "left_out"), [("keep", [[], [], [], []]), ("remove", [[1, 2], [1, 2, 3], [], [5]])]
)
def test_eq_12_to_14_softmax_and_its_gradients(setting, seen_items, left_out):
    table, queries, apply = setting(seen_items=seen_items)
    hidden = np.array([[-1e9 * (item in [0, *row]) for item in range(9)] for row in left_out], np.float32)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch([table, queries])
        got, batch = apply()
        logits = queries @ tf.transpose(table) + hidden
        expected = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(batch["target"], logits))
    assert_allclose(got, expected, rtol=1e-5)
    for source in (table, queries):
        assert_allclose(tf.convert_to_tensor(tape.gradient(got, source)), tape.gradient(expected, source), atol=1e-5)


@given(
    st.lists(st.lists(st.integers(1, 9), min_size=2, max_size=8), min_size=1, max_size=4),
    st.sampled_from(["keep", "remove"]),
    st.integers(0, 99),
)
def test_a_pools_rivals_are_its_distinct_members_that_ranking_would_keep(events_of, histories, seen_items, seed):
    events, rng = events_of(histories, 9), np.random.default_rng(seed)
    targets = rng.permutation(np.flatnonzero(events.positions))[:6]
    loss = Softmax(Settings.create("sasrec", pool_size=5).recommender, events, removes_seen=seen_items == "remove")
    drawn = loss.negatives({"event": targets, "target": events.items[targets]}, rng)
    counted = np.tile(drawn["pool_bias"] > -1e6, (len(targets), 1))
    counted[tuple(drawn["excluded"].T)] = False
    for target, row in zip(targets, counted, strict=True):
        first = target if seen_items == "keep" else target - events.positions[target]
        assert drawn["pool"][row].tolist() == sorted(set(drawn["pool"]) - set(events.items[first : target + 1]))


def test_the_sampled_softmax_estimates_the_whole_one(setting):
    whole = setting(items=600, pool_size=0)[2]()[0]
    sampled = setting(items=600, pool_size=200)[2]
    assert np.mean([sampled()[0] for _ in range(50)]) == pytest.approx(float(whole), rel=0.01)


@pytest.mark.parametrize(
    ("name", "penalty"), [("hinge", lambda m: np.maximum(0, 1 - m)), ("bpr", lambda m: np.log1p(np.exp(-m)))]
)
def test_eq_18_and_bpr_are_means_over_pairs_with_unseen_items(setting, name, penalty):
    table, queries, apply = setting(items=30, loss=name, negatives=3)
    got, batch = apply()
    scores, negatives = queries.numpy() @ table.numpy().T, batch["pool"][batch["draws"]]
    assert not any(
        set(row) & set(HISTORIES[user]) for row, user in zip(negatives, batch["histories"].user, strict=True)
    )
    margins = scores[range(4), batch["target"]][:, None] - np.take_along_axis(scores, negatives, 1)
    assert_allclose(got, penalty(margins).mean(), rtol=1e-5)


@pytest.mark.tfrs
def test_the_retrieval_loss_is_a_corrected_softmax_over_the_batch(setting):
    table, queries, apply = setting(loss="retrieval")
    got, batch = apply()
    odds = np.exp(queries.numpy() @ table.numpy()[batch["target"]].T) / [1, 1, 2, 1]
    assert_allclose(got, -np.log(odds.diagonal() / odds.sum(1)).mean(), rtol=1e-5)


def test_fused_adam_is_adam_and_a_sparse_gradient_touches_its_own_rows():
    rng = np.random.default_rng(0)
    start = rng.normal(size=(4, 2)).astype(np.float32)
    stock, fused, rowwise = (keras.Variable(start) for _ in range(3))
    optimizers = keras.optimizers.Adam(0.1, epsilon=1e-8), FusedAdam(0.1), FusedAdam(0.1)
    for _ in range(5):
        sparse = tf.IndexedSlices(tf.constant(rng.normal(size=(3, 2)), tf.float32), tf.constant([2, 0, 2]), [4, 2])
        dense = tf.convert_to_tensor(sparse)
        for optimizer, gradient, variable in zip(
            optimizers, (dense, dense, sparse), (stock, fused, rowwise), strict=True
        ):
            optimizer.apply([gradient], [variable])
    assert_allclose(fused.numpy(), stock.numpy(), atol=1e-5)
    assert_allclose(rowwise.numpy(), stock.numpy(), atol=1e-5)
