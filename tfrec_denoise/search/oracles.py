"""Keras Tuner's four oracles, made safe to kill and resume."""

import math
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras_tuner
import numpy as np
from keras_tuner import oracles
from keras_tuner.src.engine.trial import Trial, TrialStatus

from tfrec_denoise.errors import unknown_name
from tfrec_denoise.files.atomic import read_json, write_json
from tfrec_denoise.search.hyperband import EPOCH_LIMIT, FittedHyperband
from tfrec_denoise.search.space import Space
from tfrec_denoise.training.settings import Settings

_DEFAULT_TRIALS = 20  # two chances in three that a random trial lands in the best 5% of the space
_HYPERBAND_EPOCHS = 27  # a power of Hyperband's factor, so that rounds get 1, 3, 9 and 27 epochs


@dataclass(frozen=True)
class Outcome:
    """A trial's validation score, or else why it failed."""

    score: float | None = None
    message: str | None = None


class DurableOracle(keras_tuner.Oracle):
    """Keeps the oracle and its trials in one file that is replaced whole.

    Keras Tuner writes several files in place, and on reloading repeats the last finished trial.
    """

    path: Path

    def save(self) -> None:
        trials = [trial.get_state() for trial in self.trials.values()]
        write_json(self.path, {"oracle": self.get_state(), "trials": trials}, indent=None)

    def _save_trial(self, trial: Trial) -> None:
        """`save` writes every trial."""

    def reload(self) -> None:
        saved = read_json(self.path)
        self.trials = {state["trial_id"]: Trial.from_state(state) for state in saved["trials"]}
        self.set_state(saved["oracle"])
        self.ongoing_trials.clear()
        self._retry_queue = [key for key, trial in self.trials.items() if trial.status == TrialStatus.RUNNING]

    def next_trial(self, runner: str) -> Trial | None:
        """A trial for `runner`, or None if there is none for now. With no trial running, None ends the search."""
        trial = self.create_trial(runner)
        return trial if trial.status == TrialStatus.RUNNING else None

    def take_back(self, runner: str) -> None:
        """Make `runner`'s trial the next to be handed out."""
        trial = self.ongoing_trials.pop(runner)
        self._retry_queue.append(trial.trial_id)

    def record(self, trial: Trial, outcome: Outcome) -> None:
        if outcome.score is None:
            trial.status = TrialStatus.FAILED
            trial.message = outcome.message
        else:
            self.update_trial(trial.trial_id, {self.objective.name: outcome.score})
            trial.status = TrialStatus.COMPLETED
        self.end_trial(trial)

    def ranked_trials(self) -> list[Trial]:
        """Best first. Scores compare only at equal budgets, so longer trials lead. Failed ones come last."""

        def merit(trial: Trial) -> tuple[float, ...]:
            if trial.status != TrialStatus.COMPLETED:
                return ()
            return trial.hyperparameters.values.get(EPOCH_LIMIT, math.inf), trial.score

        return sorted(self.trials.values(), key=merit, reverse=True)

    def winner(self) -> Trial | None:
        """The best of the trials that had the full budget, if any of them has a score."""
        best = self.ranked_trials()[0]
        epoch_limit = best.hyperparameters.values.get(EPOCH_LIMIT)
        had_full_budget = epoch_limit is None or epoch_limit == self.max_epochs
        return best if best.status == TrialStatus.COMPLETED and had_full_budget else None


class _Grid(DurableOracle, oracles.GridSearchOracle):
    def populate_space(self, trial_id: str) -> dict[str, Any]:
        """The next point follows from the number of trials. The stock grid loses its place on reloading."""
        space = self.hyperparameters.space
        sizes = [len(hp.values) for hp in space]
        if len(self.trials) == math.prod(sizes):
            return {"status": TrialStatus.STOPPED}
        point = np.unravel_index(len(self.trials), sizes)
        values = {hp.name: hp.values[index] for hp, index in zip(space, point, strict=True)}
        return {"status": TrialStatus.RUNNING, "values": values}


class _Random(DurableOracle, oracles.RandomSearchOracle):
    pass


class _Hyperband(DurableOracle, FittedHyperband):
    pass


class _Bayesian(DurableOracle, oracles.BayesianOptimizationOracle):
    pass


_ORACLES = {"grid": _Grid, "random": _Random, "hyperband": _Hyperband, "bayesian": _Bayesian}


def make_oracle(name: str, space: Space, settings: Settings, max_trials: int | None, path: Path) -> DurableOracle:
    """The oracle of the tuner `name`, which stores itself at `path`."""
    if name not in _ORACLES:
        raise unknown_name("tuner", name, _ORACLES)
    hyperparameters = keras_tuner.HyperParameters()
    space.declare(hyperparameters)
    options = {
        "objective": keras_tuner.Objective(settings.monitor, "max"),
        "hyperparameters": hyperparameters,
        "seed": settings.seed + 1,  # Keras Tuner takes 0 for "no seed"
        "max_consecutive_failed_trials": sys.maxsize,  # failed trials never end a search
    }
    oracle: DurableOracle
    if name == "hyperband":
        oracle = _Hyperband(max_epochs=min(settings.epochs, _HYPERBAND_EPOCHS), **options)
        oracle.trial_limit = max_trials
    elif name == "grid":
        oracle = _Grid(max_trials=max_trials, **options)
    else:
        oracle = _ORACLES[name](max_trials=max_trials or _DEFAULT_TRIALS, **options)
    oracle.path = path
    oracle.verbose = 0
    return oracle
