"""A noise score for every row of a log."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfrec_denoise.data import Log, Rows, load_rows
from tfrec_denoise.errors import InputError
from tfrec_denoise.files.inputs import NO_INPUTS, Inputs
from tfrec_denoise.files.parquet import metadata_of
from tfrec_denoise.files.tables import write_table

if TYPE_CHECKING:
    from tfrec_denoise.noise.detector import NoiseDetector

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Denoised:
    """What `Run.denoise` returns."""

    rows: Rows
    chances: NDArray  # for each row; NaN where it could not be scored
    threshold: float
    inputs: Inputs = NO_INPUTS  # what its files must not replace
    stands_in_for: Log | None = None  # the log, if its own rows are lost and `rows` are its stored events

    @property
    def is_noise(self) -> NDArray:
        """Whether each row is flagged."""
        return self.chances > self.threshold

    @property
    def scores(self) -> pd.DataFrame:
        """One row for each row of the log, in its order. A row that filtering left out has no score."""
        rows = self.rows
        return pd.DataFrame(
            {
                "user_id": rows.user_ids,
                "item_id": rows.item_ids,
                "timestamp": None if rows.time_column is None else rows.table[rows.time_column].array,
                "noise_score": self.chances,
                "is_noise": self.is_noise.astype(np.int8),
            }
        )

    @property
    def cleaned(self) -> pd.DataFrame:
        """The log with all of its own columns, without the flagged rows."""
        if self.stands_in_for is not None:
            if self.stands_in_for.source is not None:
                raise rows_are_lost(self.stands_in_for)
            logger.warning("These are the run's stored events. For your own rows, pass the DataFrame to denoise.")
        return self.rows.table[~self.is_noise]

    def write_scores(self, path: str | Path) -> None:
        """Write `scores`.

        Args:
            path: a .csv, .tsv, .parquet or .xlsx file that is no input.
        """
        write_table(path, [self.scores], inputs=self.inputs)

    def write_cleaned(self, path: str | Path) -> None:
        """Write `cleaned`, or raise `InputError` if the log's own rows are lost.

        Args:
            path: a .csv, .tsv, .parquet or .xlsx file that is no input.
        """
        if self.stands_in_for is not None:
            raise rows_are_lost(self.stands_in_for)
        metadata = metadata_of(self.rows.files)
        write_table(path, [self.cleaned], self.rows.has_header, self.inputs, metadata, keeps_marks=True)


def rows_are_lost(log: Log) -> InputError:
    """Refuse to clean a log that cannot be read again.

    Args:
        log: the run's log.

    Returns:
        The error to raise.
    """
    cause = f"{log.source} is gone or has changed since training" if log.source else "The run's log was no file"
    return InputError(
        f"{cause}, and a cleaned log needs its own rows and columns. "
        "Name the log as it is now: --dataset FILE, or run.denoise(log)."
    )


def own_rows(log: Log, frame: pd.DataFrame | None = None) -> Rows | None:
    """Read a run's log again.

    Args:
        log: the run's log.
        frame: the DataFrame that it came from, if that is at hand.

    Returns:
        Its rows, or None if they are gone or no longer give the run's events.
    """
    source = log.source if frame is None else frame
    if source is None or not all(Path(file).exists() for file in log.summary.get("files", ())):
        return None
    options = log.config.model_dump()
    readings = [options]
    if "event_types" not in log.summary and "columns" in log.summary:  # format 1, whose reader chose by names alone
        used = {"time": "none"} | log.summary["columns"]
        readings.append(options | {f"{role}_col": name for role, name in used.items() if f"{role}_col" in options})
    for reading in readings:
        try:
            again, rows = load_rows(source, **reading)
        except InputError as error:
            if reading is readings[-1]:
                logger.warning(error)
            continue
        if same_log(again, log):
            return rows
    return None


def stored_rows(log: Log) -> Rows:
    """Make rows of a run's stored events, for a log that cannot be read again.

    Args:
        log: the run's log.

    Returns:
        One row an event, with its user, item and time.
    """
    if log.source is not None:
        logger.warning(f"{log.source} is gone or has changed, so only the run's own events are scored.")
    events = log.events
    users = log.users.ids_of(events.users)
    items = log.catalog.ids_of(events.items)
    table = pd.DataFrame({"user_id": users, "item_id": items})
    if events.times is not None:
        table["timestamp"] = events.times
    time_column = None if events.times is None else "timestamp"
    return Rows(table, True, users, items, time_column, [], np.arange(len(events)))


def other_rows(source: Any, options: dict[str, Any], known: Log) -> tuple[Log, Rows]:
    """Read another log. One that is too small to learn from is not thinned by the k-core either.

    Args:
        source: what `load_log` takes.
        options: its data options.
        known: the run's log.

    Returns:
        The log and its rows.
    """
    thinned = known.preparation | options
    whole = known.preparation | {"min_user_events": 1, "min_item_events": 1} | options
    log, rows = load_rows(source, **whole)
    return load_rows(source, **thinned) if thinned != whole and stands_alone(log, known) else (log, rows)


def stands_alone(log: Log, known: Log) -> bool:
    """Whether another log is large enough to be judged by its own events, and not by the run's.

    Args:
        log: the other log.
        known: the run's log.

    Returns:
        True if it has at least half as many events.
    """
    return 2 * len(log.events) >= len(known.events)


def same_log(one: Log, other: Log) -> bool:
    """Compare two logs as the detector reads them.

    Args:
        one: a log.
        other: another.

    Returns:
        True if they have the same ids, histories and labels.
    """
    return (
        one.user_ids.equals(other.user_ids)
        and one.item_ids.equals(other.item_ids)
        and np.array_equal(one.events.offsets, other.events.offsets)
        and np.array_equal(one.events.items, other.events.items)
        and np.array_equal(one.events.noise_labels, other.events.noise_labels)  # type: ignore[arg-type]
    )


def chances_by(detector: "NoiseDetector", known: Log, log: Log) -> NDArray:
    """Score a log by another log's detector.

    Args:
        detector: the detector of `known`.
        known: the log that it learnt from.
        log: the log to score.

    Returns:
        Each event's chance of being noise, or NaN if its item is unknown.
    """
    events, users = log.numbered_as(known)
    scored = events.items > 0
    chances = np.full(len(events), np.nan, np.float32)
    chances[scored] = detector.chances_of_log(events.select(scored), users=users[events.users[scored]])
    return chances
