"""Running a search's trials, alone or as a worker of Keras Tuner's chief."""

import logging
import shutil
import time
from pathlib import Path

import keras_tuner
import pandas as pd
from keras_tuner.src.distribute.utils import has_chief_oracle, is_chief_oracle
from keras_tuner.src.engine.base_tuner import BaseTuner
from keras_tuner.src.engine.trial import Trial, TrialStatus

from tfrec_denoise.errors import InputError
from tfrec_denoise.files.atomic import replacing
from tfrec_denoise.search.hypermodel import RecommenderHyperModel

logger = logging.getLogger(__name__)

CHECKPOINTS = "checkpoints"


def is_worker() -> bool:
    """Whether Keras Tuner's environment variables make this process a worker of some chief."""
    return has_chief_oracle() and not is_chief_oracle()


class Tuner(BaseTuner):
    hypermodel: RecommenderHyperModel

    def __init__(self, oracle: keras_tuner.Oracle, hypermodel: RecommenderHyperModel, folder: Path) -> None:
        self.checkpoints = folder / CHECKPOINTS
        super().__init__(oracle, hypermodel, str(folder), CHECKPOINTS)

    def _populate_initial_space(self) -> None:
        """The oracle has the space already, so no model need be built to find it."""

    def save(self) -> None:
        """The oracle saves itself, and a tuner has no state."""

    def pre_create_trial(self) -> None:
        time.sleep(0.05)  # an idle worker asks in a loop

    def run_trial(self, trial: Trial) -> dict[str, float]:
        hp, checkpoint = trial.hyperparameters, self._checkpoint(trial.trial_id)
        promoted = hp.values.get("tuner/trial_id")
        if promoted is not None and not checkpoint.exists() and self._checkpoint(promoted).exists():
            with replacing(checkpoint) as draft:
                shutil.copyfile(self._checkpoint(promoted), draft)
        return self.hypermodel.fit(hp, self.hypermodel.build(hp, checkpoint), hp.values.get("tuner/epochs"))

    def _try_run_and_update_trial(self, trial: Trial) -> None:
        """A trial that diverges, or whose settings clash, is recorded. Any other fault stops the search."""
        values = self.hypermodel.space.declare(trial.hyperparameters)
        logger.info(f"Trial {trial.trial_id}: {', '.join(f'{key}={value}' for key, value in values.items())}")
        try:
            metrics = self.run_trial(trial)
        except InputError as error:
            trial.status, trial.message = TrialStatus.FAILED, str(error)
            logger.warning(f"  failed. {error}")
            return
        objective = self.hypermodel.start.monitor
        self.oracle.update_trial(trial.trial_id, {objective: metrics[objective]})
        trial.status = TrialStatus.COMPLETED
        logger.info(f"  validation {objective} {metrics[objective]:.4f}")

    def on_trial_end(self, trial: Trial) -> None:
        super().on_trial_end(trial)
        if "tuner/epochs" not in trial.hyperparameters.values:  # only Hyperband comes back to a trial
            self._checkpoint(trial.trial_id).unlink(missing_ok=True)

    def ranking(self) -> pd.DataFrame:
        """One row a trial, best first."""
        objective, rows = self.hypermodel.start.monitor, []
        for trial in self.oracle.trials.values():
            hp = trial.hyperparameters
            budget = {"epoch_limit": hp.values["tuner/epochs"]} if "tuner/epochs" in hp.values else {}
            outcome = {"status": trial.status.lower(), "message": trial.message or ""}
            rows.append(
                {"trial": trial.trial_id, objective: trial.score} | self.hypermodel.space.declare(hp) | budget | outcome
            )
        table = pd.DataFrame(rows).astype({objective: float})
        return table.sort_values(objective, ascending=False, kind="stable", ignore_index=True)

    def _checkpoint(self, trial_id: str) -> Path:
        return self.checkpoints / f"{trial_id}.npz"
