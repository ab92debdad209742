import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import tfrec_denoise
from tfrec_denoise import InputError
from tfrec_denoise.data import pairs
from tfrec_denoise.models.factory import make_config, make_model
from tfrec_denoise.scoring.repeats import RepeatScores
from tfrec_denoise.scoring.top_k import NO_SCORE, only, top_k

pytestmark = pytest.mark.xdist_group("run")
some_items = st.lists(st.integers(0, 8), max_size=8)


@given(st.permutations(range(9)), st.integers(0, 12), some_items, st.none() | some_items)
def test_top_k_is_a_sort_of_the_eligible_items(scores, k, excluded, allowed):
    row = lambda values: tf.constant([values], tf.int32)  # noqa: E731
    narrowed = only(tf.constant([scores], tf.float32), row(allowed or []), tf.constant([allowed is not None]))
    items, best = (x[0].numpy().tolist() for x in top_k(narrowed, tf.constant([k]), row(excluded)))
    eligible = set(range(1, 9) if allowed is None else allowed) - {0, *excluded}
    expected = sorted(eligible, key=lambda item: -scores[item])[:k]
    empty = min(k, 8) - len(expected)
    assert items == expected + [0] * empty
    assert_allclose(best, [scores[item] for item in expected] + [NO_SCORE] * empty, rtol=1e-6)


def test_the_sparse_term_worked_by_counting(events_of, monkeypatch):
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

    model, mix = make_model(make_config("transitions"), 4, 6), rng.normal(size=(3, 4))
    model.observe(events)
    model.count_transitions()
    model.transitions.mix.assign(mix)
    model.transitions.popularity_weight.assign(0.3)
    expected = 0.3 * np.log(uses)
    for age, item in enumerate([5, 2, 3]):
        expected = expected + strengths[item] @ (np.array([0, 0.5, 0.85]) ** age @ mix)
    assert_allclose(model.scores(tf.constant([[3, 2, 5]]), tf.constant([-1]))[0], expected, atol=1e-4)

    monkeypatch.setattr(pairs, "_MOST_LINKS", 2)
    _, linked, _ = pairs.strongest_links(events)
    assert linked.reshape(6, 2).tolist() == np.sort(np.argsort(-strengths.sum(2))[1:, :2]).tolist()


def test_the_repeat_term_worked_on_paper():
    layer = RepeatScores(3)
    layer.mix.assign([1, 10, 0, 100, 1000])
    first, second = (
        1 + 10 * np.log(3) + 100 * np.log(1 + 0.49 + 1) + 1000 * np.log(2),
        1 + 10 * np.log(2) + 100 * np.log(1.7),
    )
    assert_allclose(layer(tf.zeros([1, 4]), tf.constant([[3, 0, 1, 3, 0]])), [[0, second, 0, first]], rtol=1e-5)


def test_a_known_user_with_new_events(run, frame):
    user, new = "u0007", run.log.item_ids[[3, 50]].tolist()
    seen = frame["item_id"][frame["user_id"] == user].tolist()
    later = run.recommend(new, user, k=500)
    assert set(later["item_id"]) == set(run.log.item_ids) - {*seen, *new}
    assert later["item_id"][:10].tolist() != run.recommend(user=user)["item_id"].tolist()
    assert len(run.recommend(new, user, k=500, seen_items="keep")) == len(run.log.item_ids)


def test_unknown_items_are_skipped_and_counted(run):
    known = run.log.item_ids[[3, 50]].tolist()
    noisy = run.recommend([known[0], "what", known[1], "who"])
    assert noisy.attrs == {"unknown_items": 2, "is_fallback": False}
    pd.testing.assert_frame_equal(noisy, run.recommend(known))


@pytest.mark.parametrize("history", [[], ["what"]])
def test_nothing_to_go_by_gives_popular_items_and_says_so(run, frame, history):
    result = run.recommend(history, k=5)
    assert result.attrs["is_fallback"]
    assert result["score"].tolist() == frame["item_id"].value_counts()[:5].tolist()


def test_exclusions_an_allow_list_and_titles(run):
    a, b, c, d = run.log.item_ids[:4]
    result = run.recommend([a], allow=[a, b, c, d, "what"], exclude=[c], titles={b: "Bee"})
    assert result.set_index("item_id")["title"].fillna("").to_dict() == {b: "Bee", d: ""}
    assert run.recommend([a], allow=["what"]).empty


@pytest.mark.parametrize("name", ["all.csv", "all.parquet"])
def test_all_users_stream_to_a_file(run, name, tmp_path, monkeypatch):
    expected = run.recommend_users(k=3)
    monkeypatch.setattr("tfrec_denoise.serving.recommendations._PLACES_PER_FRAME", 100)
    run.write_recommendations(tmp_path / name, k=3)
    written = (pd.read_csv if name.endswith("csv") else pd.read_parquet)(tmp_path / name)
    assert written["user_id"].tolist() == run.log.user_ids.repeat(3).tolist()
    assert written["item_id"].tolist() == expected["item_id"].tolist()


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({}, "Give a history"),
        ({"user": "nobody"}, "no user 'nobody'"),
        ({"history": "jazz-01"}, "list of ids"),
        ({"history": [], "k": 0}, "k must be"),
    ],
)
def test_a_bad_request_is_named(run, request_, message):
    with pytest.raises(InputError, match=message):
        run.recommend(**request_)


def test_whole_number_ids_can_be_given_as_numbers():
    clicks = pd.DataFrame({"user": np.repeat(range(6), 5), "item": [10, 20, 30, 40, 50] * 6})
    run = tfrec_denoise.fit(clicks, "transitions")
    assert run.recommend([10, 20.0], k=1)["item_id"].tolist() == ["30"]
    assert run.recommend_users([3], k=1, seen_items="keep")["user_id"].tolist() == ["3"]
