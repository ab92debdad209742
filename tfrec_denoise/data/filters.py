"""Which rows become events. Each rule counts what it drops, and explains itself if it drops everything."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfrec_denoise.data.config import DataConfig, flag
from tfrec_denoise.data.reading.column import Column, means_missing
from tfrec_denoise.data.reading.fields import Fields
from tfrec_denoise.data.reading.source import Source
from tfrec_denoise.data.reading.times import NO_TIME, TICKS_PER_SECOND, Times, read_times
from tfrec_denoise.errors import InputError


@dataclass
class Sieve:
    """The rows still kept. A dropped row is counted once, under the first rule that it failed."""

    kept: NDArray
    dropped: dict[str, int] = field(default_factory=dict)

    def apply(self, reason: str, passes: NDArray, if_none_left: str) -> None:
        self.dropped[reason] = int(np.count_nonzero(self.kept & ~passes))
        self.kept &= passes
        if not self.kept.any():
            raise InputError(if_none_left)


def complete_rows(fields: Fields, source: Source) -> Sieve:
    present = {"user": fields.users.codes >= 0, "item": fields.items.codes >= 0}
    present["time"] = fields.times.ticks != NO_TIME if fields.times else np.ones_like(present["user"])
    sieve = Sieve(np.ones_like(present["user"]))
    for role, passes in present.items():
        fault = f"{source.pieces[0].origin}: no row is left that has its {role}. Check {flag(f'{role}_col')}."
        sieve.apply(f"no_{role}", passes, fault)
    return sieve


def apply_filters(sieve: Sieve, fields: Fields, source: Source, config: DataConfig) -> None:
    if config.event_types is not None:
        _by_event_type(sieve, source.take("event"), config.event_types)
    if config.min_rating is not None:
        _by_rating(sieve, source.take("rating"), config.min_rating)
    for setting in ("since", "until"):
        if (bound := getattr(config, setting)) is not None:
            _by_time(sieve, fields.times, setting, bound)


def _by_event_type(sieve: Sieve, column: Column, wanted: tuple[str, ...]) -> None:
    def spelling(types: pd.Series) -> pd.Series:
        return types.str.normalize("NFKC").str.casefold().str.removesuffix(".0").str.strip(" .")

    distinct = column.distinct()
    present, asked = spelling(distinct.text), spelling(pd.Series(wanted, dtype="str"))
    choices = f"The log has: {', '.join(sorted(set(present) - {''})[:20])}."
    if absent := sorted(set(asked) - set(present)):
        raise InputError(f"--event-types: no row has the type {absent[0]!r}. {choices}")
    passes = present.isin(asked).to_numpy()[distinct.codes]
    sieve.apply("event_type", passes, f"--event-types {','.join(wanted)} leaves no events. {choices}")


def _by_rating(sieve: Sieve, column: Column, least: float) -> None:
    distinct = column.distinct()
    numbers = pd.to_numeric(distinct.text.str.replace(",", "."), errors="coerce")
    distinct.refuse(numbers.isna() & ~means_missing(distinct.text), "is not a rating. Mend it, or check --rating-col.")
    if numbers.isna().all():
        raise InputError("--min-rating needs ratings, and the rating column is blank. Check --rating-col.")
    ratings = numbers.to_numpy(float, na_value=-np.inf)[distinct.codes]
    fix = f"The highest rating is {ratings[sieve.kept].max():g}: use that or less."
    sieve.apply("rating", ratings >= least, f"--min-rating {least:g} leaves no events. {fix}")


def _by_time(sieve: Sieve, times: Times | None, setting: str, bound: str) -> None:
    if times is None:
        raise InputError(f"{flag(setting)} needs times, and this log has none. Leave it out, or give --time-col.")
    first, last = _ticks_within(bound, times, setting)
    earliest, latest = (times.show(end(times.ticks[sieve.kept])) for end in (np.min, np.max))
    span = f"They run from {earliest} to {latest}: choose a time between."
    passes = times.ticks >= first if setting == "since" else times.ticks <= last
    sieve.apply(setting, passes, f"{flag(setting)} {bound} leaves no events. {span}")


def _ticks_within(bound: str, times: Times, setting: str) -> tuple[int, int]:
    """The first and last tick that a bound covers: a year, a month or a day is taken whole."""
    if times.unit is None:
        if not re.fullmatch(r"-?\d+(\.\d+)?", bound):
            raise InputError(f"{flag(setting)} {bound}: this log's times are plain numbers. Give a number too.")
        return (round(float(bound) * times.scale),) * 2
    if re.fullmatch(r"(19|20)\d\d(-(0[1-9]|1[0-2]))?", bound):
        period = np.datetime64(bound)
        start, stop = np.array([period, period + 1]).astype("M8[s]").astype(np.int64).tolist()
        return start * TICKS_PER_SECOND[times.unit], stop * TICKS_PER_SECOND[times.unit] - 1
    try:
        moment = read_times(Column(pd.Series([bound]), lambda _: flag(setting)))
    except InputError:
        moment = None
    if moment is None or moment.unit is None or moment.notes or moment.ticks[0] == NO_TIME:
        raise InputError(
            f"{flag(setting)} {bound} is not a clear date. Write it like 2024-03-31 or '2024-03-31 18:00'."
        )
    rate, bound_rate = TICKS_PER_SECOND[times.unit], TICKS_PER_SECOND[moment.unit]
    scaled = int(moment.ticks[0]) * rate
    is_day = ":" not in bound and moment.form in ("dates", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y")
    return -(-scaled // bound_rate), scaled // bound_rate + (86_400 * rate - 1 if is_day else 0)
