"""What every model must do, from training to a SavedModel in a process that never imports this package."""

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import tfrec_denoise
from tfrec_denoise.registry import BACKBONES, MODELS
from tfrec_denoise.serving import export

VARIANTS = {name: {"model": name} for name in MODELS | BACKBONES if name != "hsd"}
VARIANTS |= {f"hsd+{name}": {"model": "hsd", "backbone": name, "preset": "paper"} for name in BACKBONES}
VARIANTS |= {f"hsd+{name}-best": {"model": "hsd", "backbone": name} for name in ("sasrec", "caser")}
VARIANTS["transitions-repeats"] = {"model": "transitions", "seen_items": "keep"}
VARIANTS["s2hyrec-paper"] = {"model": "s2hyrec", "preset": "paper", "candidates": "all"}


@pytest.fixture(scope="module", params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in VARIANTS])
def trained(request, log, small, tmp_path_factory):
    """A run as it was trained, and as it was read back. Without a refit, it serves what it evaluated."""
    folder = tmp_path_factory.mktemp("contract") / "run"
    settings = small(**VARIANTS[request.param], epochs=6, patience=6, learning_rate=0.01, refit_for_serving=False)
    return tfrec_denoise.fit(log, out=folder, progress=False, **settings), tfrec_denoise.load(folder)


@pytest.fixture(scope="module")
def histories(frame, log):
    kept = frame[frame["item_id"].isin(log.item_ids)]
    return kept.groupby("user_id")["item_id"].agg(list)[log.user_ids]


def test_it_is_a_keras_model_whose_loss_falls(trained):
    run, _ = trained
    assert isinstance(run.model, keras.Model)
    if run.model.trainable_weights:
        assert run.history["loss"][5] < run.history["loss"][0]
    else:
        assert run.metrics["test"]["HR@20"] > 20 / len(run.log.item_ids)


def test_a_stored_run_gives_the_figures_that_it_was_stored_with(trained):
    run, stored = trained
    assert stored.evaluate().metrics["test"] == run.metrics["test"] == stored.metrics["test"]


def test_scores_depend_on_neither_padding_nor_the_other_rows(trained):
    model = trained[1].model
    batch = tf.constant([[*range(1, 31)], [0, 7, 0, 3, *[0] * 26], [5, *[0] * 29], [0] * 30])
    together = model.scores(batch, tf.constant([0, 1, -1, 2]))
    assert np.isfinite(together).all()
    assert_allclose(together[1], model.scores(tf.constant([[7, 3]]), tf.constant([1]))[0], rtol=1e-3, atol=1e-4)
    assert_allclose(together[2], model.scores(tf.constant([[5]]), tf.constant([-1]))[0], rtol=1e-3, atol=1e-4)


def test_the_export_agrees_with_recommend_and_with_evaluation(trained, histories, tmp_path, monkeypatch):
    _, run = trained
    users, k = histories.index[:24].tolist(), 40
    before_test = [history[:-1] for history in histories[users]]
    longest = max(map(len, histories[users]))

    def request(signature, rows, **inputs):
        history = [row + [""] * (longest - len(row)) for row in rows]
        return {"signature": signature, "inputs": {"history": history, **inputs}}

    blank = [[""]] * len(users)
    known = {"user": users, "k": [k] * len(users), "exclude": blank, "allow": blank}
    ours = [
        request("serving_default", before_test),
        request("recommend", histories[users], **known),
        request("recommend", before_test, **known),
    ]
    answers, answers_of = [], export.answers_of

    def with_ours(process, checks):  # the export's own check starts a fresh process anyway
        answers.extend(answers_of(process, checks + [{"model": checks[0]["model"], **each} for each in ours]))
        return answers[: len(checks)]

    monkeypatch.setattr(export, "answers_of", with_ours)
    run.export(tmp_path / "served")
    anonymous, whole, evaluated = answers[-3:]

    def assert_same(answer, row, expected):
        assert_allclose(answer["scores"][row], expected["score"], rtol=1e-3, atol=1e-4)
        apart = pd.Series(np.abs(np.diff(expected["score"], prepend=np.inf, append=np.nan)) > 1e-3)
        clear = (apart & apart.shift(-1, fill_value=False))[:-1].to_numpy()
        assert (np.array(answer["items"][row]) == expected["item_id"])[clear].all()

    listed, ranks = run.recommend_users(users, k=k), run.evaluate().ranks.set_index("user_id")
    for row, user in enumerate(users):
        assert_same(anonymous, row, run.recommend(before_test[row]))
        assert_same(whole, row, listed[listed["user_id"] == user])
        target, rank = ranks.loc[user]
        items, scores = evaluated["items"][row], np.array(evaluated["scores"][row])
        if target in items:
            own = scores[items.index(target)]
            assert (scores > own + 1e-4).sum() < rank
            assert rank <= (scores >= own - 1e-4).sum() or own <= scores[-1] + 1e-4
        else:
            assert rank is pd.NA or rank > k
