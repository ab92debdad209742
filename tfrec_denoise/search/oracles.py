"""Keras Tuner's four oracles, made safe to kill and resume."""

import math
from pathlib import Path
from typing import Any

import keras_tuner
import numpy as np
from keras_tuner import oracles
from keras_tuner.src.engine.trial import Trial, TrialStatus

from tfrec_denoise.errors import unknown_name
from tfrec_denoise.files.atomic import read_json, write_json
from tfrec_denoise.models.config import ModelConfig
from tfrec_denoise.search.space import Space

_DEFAULT_TRIALS = 20
_HYPERBAND_EPOCHS = 27


class _Durable(keras_tuner.Oracle):
    """Keeps the oracle and its trials in one file that is replaced whole.

    Keras Tuner writes several files in place, and on reloading repeats the last finished trial.
    """

    path: Path

    def save(self) -> None:
        trials = [trial.get_state() for trial in self.trials.values()]
        write_json(self.path, {"oracle": self.get_state(), "trials": trials}, indent=None)

    def _save_trial(self, trial: Trial) -> None:
        pass

    def reload(self) -> None:
        saved = read_json(self.path)
        self.trials = {state["trial_id"]: Trial.from_state(state) for state in saved["trials"]}
        self.set_state(saved["oracle"])
        self.ongoing_trials.clear()
        self._retry_queue = [key for key, trial in self.trials.items() if trial.status == TrialStatus.RUNNING]


class _Grid(_Durable, oracles.GridSearchOracle):
    def populate_space(self, trial_id: str) -> dict[str, Any]:
        """The next point follows from the number of trials. The stock grid loses its place on reloading."""
        space = self.hyperparameters.space
        sizes = [len(hp.values) for hp in space]
        if len(self.trials) == math.prod(sizes):
            return {"status": TrialStatus.STOPPED}
        point = np.unravel_index(len(self.trials), sizes)
        values = {hp.name: hp.values[index] for hp, index in zip(space, point, strict=True)}
        return {"status": TrialStatus.RUNNING, "values": values}


class _Random(_Durable, oracles.RandomSearchOracle):
    pass


class _Hyperband(_Durable, oracles.HyperbandOracle):
    pass


class _Bayesian(_Durable, oracles.BayesianOptimizationOracle):
    pass


_ORACLES = {"grid": _Grid, "random": _Random, "hyperband": _Hyperband, "bayesian": _Bayesian}


def make_oracle(name: str, space: Space, config: ModelConfig, max_trials: int | None, path: Path) -> _Durable:
    if name not in _ORACLES:
        raise unknown_name("tuner", name, _ORACLES)
    hp = keras_tuner.HyperParameters()
    space.declare(hp)
    options: dict[str, Any] = {}
    if name == "hyperband":
        options["max_epochs"] = min(config.epochs, _HYPERBAND_EPOCHS)
    elif name != "grid":
        max_trials = max_trials or _DEFAULT_TRIALS
    oracle = _ORACLES[name](
        objective=keras_tuner.Objective(config.monitor, "max"),
        hyperparameters=hp,
        seed=config.seed + 1,  # Keras Tuner takes 0 for "no seed"
        max_consecutive_failed_trials=10**9,
        **options,
    )
    oracle.path, oracle.max_trials, oracle.verbose = path, max_trials, 0
    return oracle
