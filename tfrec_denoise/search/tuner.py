"""Training a search's trials, and tabling their results."""

import logging
import shutil
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from keras_tuner.src.engine.trial import Trial

from tfrec_denoise.errors import InputError
from tfrec_denoise.files.atomic import replacing
from tfrec_denoise.search.hyperband import EPOCH_LIMIT, PROMOTED_FROM
from tfrec_denoise.search.hypermodel import RecommenderHyperModel
from tfrec_denoise.search.oracles import DurableOracle, Outcome

logger = logging.getLogger(__name__)


@dataclass
class Tuner:
    """Trains what the oracle proposes, with one checkpoint a trial in the folder `checkpoints`."""

    oracle: DurableOracle
    hypermodel: RecommenderHyperModel
    checkpoints: Path

    def search(self) -> None:
        """Run every remaining trial in this process."""
        while self.run_next_trial():
            pass

    def run_next_trial(self) -> bool:
        """Run and record one trial, and say whether there was one."""
        trial = self.oracle.next_trial("this process")
        if trial is None:
            return False
        self.record(trial, self.run_trial(trial))
        return True

    def run_trial(self, trial: Trial) -> Outcome:
        """A trial that diverges, or whose settings clash, has failed. Any other fault is raised."""
        hp = trial.hyperparameters
        settings = self.hypermodel.space.declare(hp)
        described = ", ".join(f"{key}={value}" for key, value in settings.items())
        logger.info(f"Trial {trial.trial_id}: {described}")
        self._inherit_checkpoint(trial)
        try:
            model = self.hypermodel.build(hp, self._checkpoint(trial.trial_id))
            metrics = self.hypermodel.fit(hp, model, hp.values.get(EPOCH_LIMIT))
        except InputError as error:
            logger.warning(f"  failed. {error}")
            return Outcome(message=str(error))
        objective = self.oracle.objective.name
        logger.info(f"  validation {objective} {metrics[objective]:.4f}")
        return Outcome(score=float(metrics[objective]))

    def record(self, trial: Trial, outcome: Outcome) -> None:
        self.oracle.record(trial, outcome)
        if EPOCH_LIMIT not in trial.hyperparameters.values:  # only Hyperband comes back to a trial
            self._checkpoint(trial.trial_id).unlink(missing_ok=True)

    def ranking(self) -> pd.DataFrame:
        """One row a trial, best first."""
        objective = self.oracle.objective.name
        rows = []
        for trial in self.oracle.ranked_trials():
            hp = trial.hyperparameters
            row = {"trial": trial.trial_id, objective: trial.score}
            row |= self.hypermodel.space.declare(hp)
            if EPOCH_LIMIT in hp.values:
                row["epoch_limit"] = hp.values[EPOCH_LIMIT]
            row["status"] = trial.status.lower()
            row["message"] = trial.message or ""
            rows.append(row)
        return pd.DataFrame(rows).astype({objective: float})

    def _inherit_checkpoint(self, trial: Trial) -> None:
        """Let a promoted trial start where its shorter one ended."""
        shorter = trial.hyperparameters.values.get(PROMOTED_FROM)
        checkpoint = self._checkpoint(trial.trial_id)
        if shorter is None or checkpoint.exists() or not self._checkpoint(shorter).exists():
            return
        with replacing(checkpoint) as draft:
            shutil.copyfile(self._checkpoint(shorter), draft)

    def _checkpoint(self, trial_id: str) -> Path:
        return self.checkpoints / f"{trial_id}.npz"
