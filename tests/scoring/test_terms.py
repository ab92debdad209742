import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tfrec_denoise.scoring import transitions
from tfrec_denoise.scoring.eligibility import NO_SCORE, mask_ineligible, top_k
from tfrec_denoise.scoring.histories import Histories
from tfrec_denoise.scoring.repeats import RepeatTerm

some_items = st.lists(st.integers(0, 8), max_size=8)


@given(st.permutations(range(9)), st.integers(0, 12), some_items, st.booleans(), some_items, st.none() | some_items)
def test_top_k_is_a_sort_of_the_eligible_items(scores, k, seen, removes_seen, excluded, allowed):
    def row(values):
        return tf.constant([values], tf.int32)

    filters = row(excluded), row(allowed or []), tf.constant([allowed is not None])
    masked = mask_ineligible(tf.constant([scores], tf.float32), Histories.of(row(seen)), removes_seen, *filters)
    items, best = (x[0].numpy().tolist() for x in top_k(masked, tf.constant([k])))
    eligible = set(range(1, 9) if allowed is None else allowed) - {0, *excluded, *(seen if removes_seen else ())}
    expected = sorted(eligible, key=lambda item: -scores[item])[:k]
    empty = min(k, 8) - len(expected)
    assert items == expected + [0] * empty
    assert_allclose(best, [scores[item] for item in expected] + [NO_SCORE] * empty, rtol=1e-6)


def test_transitions_and_popularity_worked_by_counting(events_of, model_of, monkeypatch):
    rng = np.random.default_rng(0)
    rows = [rng.integers(1, 7, length).tolist() for length in (14, 5, 1, 9)]
    counts = np.zeros((7, 7, 4))
    for row in rows:
        for i, a in enumerate(row):
            for distance, b in enumerate(row[i + 1 : i + 11], 1):
                counts[a, b] += [distance == 1, (distance > 1) / distance, 0, 1]
                counts[b, a] += [0, 0, 1 / distance, 1]
    events = events_of(rows, 6)
    uses = events.item_counts + 1
    strengths = np.sqrt(counts / np.sqrt(np.outer(uses, uses))[..., None])

    model, mix = model_of(events, "transitions"), rng.normal(size=(3, 4))
    model.fit_terms()
    model.ranker.coefficients["transitions"].assign(mix.ravel())
    model.ranker.coefficients["popularity"].assign([0.3])
    expected = 0.3 * np.log(uses)
    for age, item in enumerate([5, 2, 3]):
        expected = expected + strengths[item] @ (np.array([0, 0.5, 0.85]) ** age @ mix)
    assert_allclose(model.scores([[3, 2, 5]])[0], expected, atol=1e-4)

    monkeypatch.setattr(transitions, "_MOST_LINKS", 2)
    linked = transitions.strongest_links(events).linked
    assert linked.reshape(6, 2).tolist() == np.sort(np.argsort(-strengths.sum(2))[1:, :2]).tolist()


def test_the_repeat_term_worked_on_paper(events_of):
    term = RepeatTerm(3)
    term.fit(events_of([[3, 3, 3, 1], [2]]))  # two of the five events are repeats, both of item 3
    features = term.features(Histories.of([[3, 0, 1, 3, 0]]), tf.constant([[3, 1, 2]]))[0]
    of_user = [np.log(3), 1 / 5]
    assert_allclose(features[0], [1, *np.log([3, 2.9025, 2.49, 2]), np.log(4), 2.8 / 5, *of_user], rtol=1e-5)
    assert_allclose(features[1], [1, *np.log([2, 1.95, 1.7, 1]), np.log(2), 0.8 / 3, *of_user], rtol=1e-5)
    assert not np.any(features[2])


@pytest.mark.parametrize("name", ["network", "popularity", "transitions", "repeats"])
def test_a_terms_scores_are_its_features_times_the_coefficients(name, events_of, model_of):
    rng = np.random.default_rng(0)
    model = model_of(events_of(rng.integers(1, 10, (8, 7)).tolist()), "stamp", width=4, seen_items="keep")
    model.fit_terms()
    term = model.terms[name]
    histories = Histories.of([[3, 1, 3, 9], [2, 0, 0, 0]])
    histories = histories._replace(weights=histories.weights * [1, 0.3, 0.9, 1])
    coefficients = tf.constant(rng.normal(size=term.num_features), tf.float32)
    shortlist = np.array([[9, 3, 4, 1], [2, 7, 0, 0]], np.int32)
    scores = np.take_along_axis(term.add_scores(tf.zeros([2, 10]), histories, coefficients).numpy(), shortlist, 1)
    assert np.count_nonzero(scores) >= 4
    got = tf.linalg.matvec(term.features(histories, shortlist), coefficients)
    assert_allclose(got[shortlist > 0], scores[shortlist > 0], 1e-4, 1e-7)
