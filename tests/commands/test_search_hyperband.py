"""Hyperband's schedule, driven with made-up scores."""

from collections import Counter

import keras_tuner
import pytest

from tfrec_denoise.search.oracles import DurableOracle, Outcome, make_oracle
from tfrec_denoise.search.space import Space
from tfrec_denoise.training.settings import Settings

RANGE = {"dropout": {"min": 0.0, "max": 0.9}}


@pytest.fixture
def hyperband(tmp_path):
    """Makes an oracle, which goes on from the last one saved."""

    def make(entries=RANGE, max_trials=None):
        config = Settings.create("sasrec", epochs=27)
        oracle = make_oracle("hyperband", Space.checked(entries, config), config, max_trials, tmp_path / "oracle.json")
        if oracle.path.exists():
            oracle.reload()
        oracle.save = lambda: None  # a write for each trial would be most of the time
        return oracle

    return make


def score_of(values):
    """Short trials flatter."""
    return Outcome(values["dropout"] + 1 / values["tuner/epochs"])


def finish(oracle, outcome_of=score_of, runners=1):
    """Run the search, store it, and count its trials by their epochs."""
    while running := [trial for runner in range(runners) if (trial := oracle.next_trial(str(runner)))]:
        for trial in running:
            oracle.record(trial, outcome_of(trial.hyperparameters.values))
    DurableOracle.save(oracle)
    return Counter(trial.hyperparameters["tuner/epochs"] for trial in oracle.trials.values())


def check_winner(oracle):
    assert oracle.winner().hyperparameters["tuner/epochs"] == 27
    highest = max(trial.hyperparameters["dropout"] for trial in oracle.trials.values())
    assert oracle.winner().hyperparameters["dropout"] == highest


@pytest.mark.parametrize("runners", [1, 5])
@pytest.mark.parametrize(
    ("entries", "max_trials", "epochs"),
    [
        (RANGE, None, {1: 27, 3: 9 + 12, 9: 3 + 4 + 6, 27: 1 + 2 + 2 + 4}),
        (RANGE, 10, {1: 6, 3: 2, 9: 1, 27: 1}),
        (RANGE, 3, {9: 2, 27: 1}),
        (RANGE, 1, {27: 1}),
        ({"dropout": [0.1, 0.2, 0.3, 0.4]}, None, {1: 4, 3: 2, 9: 1, 27: 1}),
    ],
)
def test_brackets_fit_the_space_and_the_limit(hyperband, entries, max_trials, epochs, runners):
    oracle = hyperband(entries, max_trials)
    assert finish(oracle, runners=runners) == epochs
    check_winner(oracle)


def test_a_larger_limit_extends_the_search(hyperband):
    for max_trials in (2, 2, 10, 11, 20, 45):
        oracle = hyperband(max_trials=max_trials)
        assert finish(oracle).total() == max_trials
        check_winner(oracle)


def test_a_failed_entrant_does_not_stall_its_bracket(hyperband):
    oracle = hyperband(max_trials=10)
    oracle.record(oracle.next_trial("0"), Outcome(message="diverged"))
    assert finish(oracle) == {1: 6, 3: 2, 9: 1, 27: 1}
    assert oracle.ranked_trials()[-1].message == "diverged"


def test_the_runner_up_replaces_a_finalist_that_fails(hyperband):
    def outcome_of(values):
        fails = values["tuner/epochs"] == 27 and values["dropout"] == 0.3
        return Outcome(message="diverged") if fails else score_of(values)

    oracle = hyperband({"dropout": [0.1, 0.2, 0.3]})
    finish(oracle, outcome_of)
    assert oracle.winner().hyperparameters["dropout"] == 0.2


def test_short_trials_never_win(hyperband):
    oracle = hyperband(max_trials=5)
    finish(oracle, lambda values: Outcome(message="diverged") if values["tuner/epochs"] == 27 else score_of(values))
    assert oracle.winner() is None


@pytest.mark.parametrize(("stored", "total"), [(4, 4 + 2 + 1 + 1), (30, 40), (45, 40 + 5 + 2 + 1)])
def test_a_search_stored_by_the_stock_schedule_is_finished(hyperband, stored, total):
    stock = hyperband()
    stock.populate_space = lambda trial_id: keras_tuner.oracles.HyperbandOracle.populate_space(stock, trial_id)
    stock.max_trials = stored
    finish(stock)

    oracle = hyperband(max_trials=stored)
    assert finish(oracle).total() == total
    assert all(oracle.trials[key].score == trial.score for key, trial in stock.trials.items())
    check_winner(oracle)
