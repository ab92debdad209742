"""A trained model with its data and its figures."""

import logging
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tfrec_denoise.data import Log, as_ids, load_log
from tfrec_denoise.data.split import STAGES, TEST, TRAIN, VALID
from tfrec_denoise.data.summary import describe
from tfrec_denoise.errors import InputError
from tfrec_denoise.files.tables import output_path, write_table
from tfrec_denoise.noise import cleaned
from tfrec_denoise.run import storage

if TYPE_CHECKING:
    from tfrec_denoise.evaluation.ranking import Ranker
    from tfrec_denoise.evaluation.results import Evaluation
    from tfrec_denoise.models.base import Recommender
    from tfrec_denoise.models.config import ModelConfig
    from tfrec_denoise.noise.detector import NoiseDetector
    from tfrec_denoise.serving.recommendations import Recommendations

logger = logging.getLogger(__name__)


class Run:
    """What `fit` and `load` return. TensorFlow starts when a method first needs the model."""

    def __init__(self, record: storage.Record) -> None:
        self.record = record

    @property
    def log(self) -> Log:
        return self.record.log

    @property
    def metrics(self) -> dict[str, Any]:
        """What `metrics.json` holds."""
        return self.record.metrics

    @property
    def history(self) -> pd.DataFrame:
        """One row an epoch."""
        return pd.json_normalize(self.record.history)

    @cached_property
    def config(self) -> "ModelConfig":
        from tfrec_denoise.models.factory import make_config

        return make_config(**self.record.settings).continuing(self.record.settings)

    @cached_property
    def model(self) -> "Recommender":
        """The Keras model that is served: the refit on all events, if the run has one."""
        return self._with_weights(TEST) if STAGES[TEST] in self.record.weights else self.evaluated_model

    @cached_property
    def evaluated_model(self) -> "Recommender":
        """The Keras model behind the test figures. It never saw a test event."""
        return self._with_weights(VALID if STAGES[VALID] in self.record.weights else TRAIN)

    def evaluate(self, log: Log | pd.DataFrame | str | Path | None = None, **options: Any) -> "Evaluation":
        """Rank the test events of the run's log, or of another log, which is split the same way."""
        from tfrec_denoise.evaluation.ranking import Cases
        from tfrec_denoise.evaluation.results import Evaluation, cases_in_another_log

        _check_options(log, options)
        if log is None:
            log, cases = self.log, Cases.of(self.record.split, TEST, self.config)
        else:
            log = log if isinstance(log, Log) else load_log(log, **self.log.k_core | options)
            logger.info(describe(log))
            cases = cases_in_another_log(log, self.log, self.config)
        return Evaluation(self.config, log, cases, self._ranker(cases))

    def recommend(self, history: Iterable[Any] | None = None, user: Any = None, **options: Any) -> pd.DataFrame:
        """The best items for a history (oldest first), a known user, or a known user with new events.

        The options are `k`, `seen_items`, `exclude`, `allow` and `titles`. The frame's `attrs` give the number
        of `unknown_items` that were skipped, and `is_fallback` if that left only popularity to go by.
        """
        from tfrec_denoise.serving.recommendations import Options

        return self._recommendations.for_history(history, user, Options(**options))

    def recommend_users(self, users: Iterable[Any] | None = None, **options: Any) -> pd.DataFrame:
        """The best items for each of the known `users`, or for all of them. Takes `recommend`'s options."""
        return pd.concat(self._frames(users, options), ignore_index=True)

    def write_recommendations(self, path: str | Path, **options: Any) -> None:
        """Stream every user's recommendations to a CSV, TSV or Parquet file."""
        write_table(output_path(path, self.log.summary.get("files", ())), self._frames(None, options))

    def denoise(
        self, log: pd.DataFrame | str | Path | None = None, threshold: float = 0.5, **options: Any
    ) -> cleaned.Denoised:
        """Score every row of the run's log, or of another, and flag those with a chance above `threshold`."""
        if not 0 <= threshold <= 1:
            raise InputError(f"The threshold is a chance, between 0 and 1, not {threshold}.")
        _check_options(log, options)
        other, rows = cleaned.own_rows(self.log) if log is None else cleaned.other_rows(log, options, self.log)
        if cleaned.stands_alone(other, self.log) and not cleaned.same_log(other, self.log):
            chances = self._new_detector(other).chances_of_log(other.events)
        else:
            chances = cleaned.chances_by(self.detector, self.log, other)
        return cleaned.Denoised(rows, np.where(rows.event >= 0, chances[rows.event], np.nan), threshold)

    def noise_scores(self, history: Iterable[Any], user: Any = None) -> pd.DataFrame:
        """The chance that each item of one whole history is noise. Name its user if they are in the log."""
        from tfrec_denoise.serving.recommendations import numbers_of

        history = history if isinstance(history, str) else list(history)
        items = numbers_of(history, self.log.item_ids) + 1
        users = numbers_of(["" if user is None else user], self.log.user_ids)
        chances = self.detector(items[None], users).numpy()[0]
        return pd.DataFrame({"item_id": as_ids(history), "noise_score": np.where(items > 0, chances, np.nan)})

    def export(self, folder: str | Path, k: int = 10) -> Path:
        """Write the next SavedModel version under `folder`, and return its path."""
        from tfrec_denoise.serving.export import export
        from tfrec_denoise.serving.recommendations import Options

        return export(self.model, self.log, Path(folder), Options(k).k)

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        with storage.drafting(Path(folder), overwrite) as draft:
            storage.write_record(self.record, draft)

    @cached_property
    def _ranker(self) -> "Ranker":
        from tfrec_denoise.evaluation.ranking import Ranker

        return Ranker(self.evaluated_model)

    @cached_property
    def _recommendations(self) -> "Recommendations":
        from tfrec_denoise.serving.recommendations import Recommendations

        return Recommendations(self.model, self.log)

    @cached_property
    def detector(self) -> "NoiseDetector":
        """The noise detector: the served model's own if it has one, else one that is fitted now."""
        return self._new_detector(self.log) if self.model.detector is None else self.model.detector

    def _new_detector(self, log: Log) -> "NoiseDetector":
        from tfrec_denoise.noise.training import new_detector

        return new_detector(log.events, self.config.seed)

    def _frames(self, users: Iterable[Any] | None, options: dict[str, Any]) -> Iterator[pd.DataFrame]:
        from tfrec_denoise.serving.recommendations import Options

        return self._recommendations.for_users(users, Options(**options))

    def _with_weights(self, stage: int) -> "Recommender":
        from tfrec_denoise.models.factory import make_model
        from tfrec_denoise.models.weights import set_weights

        name = STAGES[stage]
        model = make_model(self.config, self.log.events.num_users, self.log.events.num_items)
        with storage.reporting_damage(f"The run's weights/{name}.npz"):
            set_weights(model, self.record.weights[name])
        return model


def _check_options(log: object, options: dict[str, Any]) -> None:
    if log is None and options.keys() - {"data_dir"}:
        raise InputError("The run holds its own log. The data options describe another, so name that too (--dataset).")


def load(folder: str | Path) -> Run:
    """Open a run that `train` or `Run.save` wrote."""
    return Run(storage.read_record(Path(folder)))
