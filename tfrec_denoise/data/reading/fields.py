"""Each row's user, item, time and label, parsed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfrec_denoise.data.reading.column import Column, means_missing
from tfrec_denoise.data.reading.ids import Ids, read_ids
from tfrec_denoise.data.reading.source import Source
from tfrec_denoise.data.reading.times import Times, read_times

_LABELS = dict.fromkeys(["1", "1.0", "true", "t", "yes", "y", "noise"], 1)
_LABELS |= dict.fromkeys(["0", "0.0", "false", "f", "no", "n", "genuine"], 0)


@dataclass(frozen=True)
class Fields:
    users: Ids
    items: Ids
    times: Times | None
    noise_labels: NDArray | None


def read_fields(source: Source) -> Fields:
    times = read_times(_time_column(source), source.pieces[0].time_format) if source.has("time") else None
    labels = _read_labels(source.take("label")) if source.has("label") else None
    return Fields(read_ids(source.take("user")), read_ids(source.take("item")), times, labels)


def _time_column(source: Source) -> Column:
    if not source.has("clock"):
        return source.take("time")
    days, clocks = (source.take(role).distinct() for role in ("time", "clock"))
    day = days.text.str.removesuffix(" 00:00:00").mask(means_missing(days.text)).array[days.codes]
    return Column(pd.Series(day + " " + clocks.text.array[clocks.codes]), source.locate)


def _read_labels(column: Column) -> NDArray:
    distinct = column.distinct()
    labels = distinct.text.str.lower().map(_LABELS).mask(means_missing(distinct.text), -1)
    distinct.refuse(labels.isna(), "is not a noise label. Write 1 for noise, 0 for genuine, or leave it blank.")
    return labels.to_numpy(np.int8)[distinct.codes]
