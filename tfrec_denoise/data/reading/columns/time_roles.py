"""Which columns give the order of events: the time, a time of day beside a date, or a count within a day."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfrec_denoise.data.config import is_off
from tfrec_denoise.data.reading.columns.candidates import DATE_OR_UNIX_TIME, GIVEN, UNNAMED, Candidate
from tfrec_denoise.data.reading.columns.source import Source
from tfrec_denoise.data.reading.names import may_be_a_duration, plain
from tfrec_denoise.data.reading.values.column import Column, examples, spread
from tfrec_denoise.data.reading.values.times import DAY, HOUR, MINUTE, NO_TIME, TICKS_PER_SECOND
from tfrec_denoise.errors import InputError

_CLOCK = r"(?i)\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)?"
_DAY_ONLY = r"[^:]*\D[^:]*|\d{8}|.* 00:00:00"
_NUMBER = "[-+]?\\d[\\d.,' \u00a0\u202f]*([eE][-+]?\\d+)?"
_FURTHEST_ZONE = 14 * HOUR
_ZONE_STEP = HOUR / 4  # every zone is a whole number of these from UTC
_FLOAT_ERROR = 1e-3  # seconds
_OR_ROW_ORDER = "(--time-col none keeps row order)"


def choose_time_roles(source: Source) -> dict[str, Candidate | None]:
    """The columns of `time`, `clock` and `order`, each None if the log has none."""
    candidates = source.candidates("time")
    clocks = [each for each in candidates if each.rank != GIVEN and source.holds(each, _CLOCK)]
    given = [each for each in candidates if each.rank == GIVEN]
    time = _choose_time(source, given or [each for each in candidates if each not in clocks] or clocks)
    orders = [each for each in source.candidates("order") if each.rank == GIVEN or source.holds(each, _NUMBER)]
    return {"time": time, "clock": _choose_clock(source, time, clocks), "order": next(iter(orders), None)}


def _choose_time(source: Source, candidates: list[Candidate]) -> Candidate | None:
    if len(candidates) > 1:
        candidates = [each for each in candidates if len(examples(source.columns[each].values))] or candidates
    named = [each for each in candidates if each.rank != UNNAMED]
    unnamed = [each for each in candidates if each.rank == UNNAMED]
    if unnamed and not named:
        raise source.ask("time", f"{unnamed[0]} seems to hold times but is not named so {_OR_ROW_ORDER}")
    if not named:
        return None
    if named[0].rank == GIVEN:
        return source.only("time", named)

    numbers = [each for each in named if _is_plain_number(source, each)]
    moments = [each for each in named if each not in numbers]
    if not moments:
        return _choose_number(source, numbers, has_other_dates=bool(unnamed))
    time = _choose_moment(source, moments, unnamed)
    unexplained = [each for each in numbers if each.rank <= time.rank and not may_be_a_duration(str(each))]
    if unexplained and source.holds(time, _DAY_ONLY):
        hint = f"if {unexplained[0]} orders the events of a day, give it as --order-col"
        raise source.ask("time", f"the columns {time} and {unexplained[0]} each fit the time ({hint})")
    return time


def _choose_number(source: Source, numbers: list[Candidate], has_other_dates: bool) -> Candidate:
    """Plain numbers may order events, or say how long each took."""
    number = source.only("time", source.best_filled(numbers))
    is_surely_a_moment = plain(str(number)) in ("timestamp", "ts")
    if may_be_a_duration(str(number)) or (has_other_dates and not is_surely_a_moment):
        raise source.ask("time", f"{number} may be a length of time, not a moment {_OR_ROW_ORDER}")
    return number


def _choose_moment(source: Source, moments: list[Candidate], unnamed: list[Candidate]) -> Candidate:
    """The best named column, or a finer copy of it under any name."""
    rivals = source.best_filled(moments)
    others = rivals if is_off(source.config.order_col) else moments + unnamed
    seconds = {each: _sampled_seconds(source, each) for each in others} if len(others) > 1 else {}
    finest = {_finest_copy(rival, seconds) for rival in rivals}
    return source.only("time", [each for each in others if each in finest])


def _choose_clock(source: Source, time: Candidate | None, clocks: list[Candidate]) -> Candidate | None:
    if time is None or time in clocks or not clocks or not source.holds(time, _DAY_ONLY):
        return None
    date_name = plain(str(time)).removesuffix("date")
    clocks = [each for each in clocks if not may_be_a_duration(str(each)) or plain(str(each)) == f"{date_name}time"]
    return source.only("time", source.best_filled(clocks)) if clocks else None


def _is_plain_number(source: Source, candidate: Candidate) -> bool:
    """Whether a column holds numbers that are no dates in any unit."""
    is_number = source.holds(candidate, _NUMBER) and not source.holds(candidate, DATE_OR_UNIX_TIME)
    return is_number and _sampled_seconds(source, candidate) is None


def _sampled_seconds(source: Source, candidate: Candidate) -> NDArray | None:
    """Unix seconds of the same rows for any candidate, with NaN for a blank. None if they are not clear dates."""
    sample = spread(source.columns[candidate].values).reset_index(drop=True)
    try:
        times = source.times_in(Column(sample, str))
    except InputError:
        return None
    if times.unit is None:
        return None
    return np.where(times.ticks == NO_TIME, np.nan, times.ticks / TICKS_PER_SECOND[times.unit])


def _finest_copy(candidate: Candidate, seconds: dict[Candidate, NDArray | None]) -> Candidate:
    """The column that tells the same moments most exactly. Among equals it is the first, which has the best name."""
    own = seconds.get(candidate)
    copies = {other: times for other, times in seconds.items() if _is_copy(own, times)}
    return min(copies, key=lambda other: _step(copies[other]), default=candidate)


def _step(seconds: NDArray | None) -> float:
    """The coarsest of a day, an hour, a minute and a second that the times are whole numbers of."""
    known = pd.Series(seconds).dropna()
    return next((step for step in (DAY, HOUR, MINUTE, 1) if not (known % step).any()), 0)


def _is_copy(rounded: NDArray | None, exact: NDArray | None) -> bool:
    """Whether one column is the other, rounded down and perhaps in another zone."""
    if rounded is None or exact is None or np.isnan(exact[~np.isnan(rounded)]).any():
        return False
    gaps = pd.Series(exact - rounded).dropna()
    step = _step(rounded)
    if step == DAY:
        return gaps.min() >= -_FURTHEST_ZONE and gaps.max() < DAY + _FURTHEST_ZONE and np.ptp(gaps) < DAY + HOUR
    zone_count = (gaps // _ZONE_STEP).nunique()
    is_shifted = zone_count <= 2 and (gaps % _ZONE_STEP < max(step, _FLOAT_ERROR)).all()  # summer time makes two
    return gaps.abs().max() <= _FURTHEST_ZONE and bool(is_shifted or gaps.between(0, step, "left").all())
