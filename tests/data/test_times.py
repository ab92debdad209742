import re
from datetime import UTC, datetime, timedelta, timezone

import pandas as pd
import pytest

from tfrec_denoise.data import load_log
from tfrec_denoise.errors import InputError

MOMENTS = [datetime(2023, 2, 1, 9, 5, tzinfo=UTC), datetime(2023, 11, 25, 18, 30, tzinfo=UTC)]
SECONDS = [int(moment.timestamp()) for moment in MOMENTS]


def read(times, **options):
    frame = pd.DataFrame({"user": [f"u{n}" for n in range(len(times))], "item": "x", "time": times})
    return load_log(frame, **options)


def ticks(times, **options):
    return read(times, **options).events.times.tolist()


@pytest.mark.parametrize("rate", [1, 10**3, 10**6, 10**9])
@pytest.mark.parametrize("spell", [int, float, str, "{}.0".format, "{:,}".format, "{:.18e}".format])
def test_unix_times_in_any_unit(rate, spell):
    assert ticks([spell(second * rate) for second in SECONDS]) == SECONDS


@pytest.mark.parametrize(
    "form",
    [
        *["%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S UTC", "%Y/%m/%d %H:%M", "%Y%m%d%H%M%S"],
        *["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%Y, %H:%M:%S", "%m/%d/%y %H:%M", "%Y%m%d%H%M"],
        *["%d %B %Y %H:%M", "%b %d, %Y %I:%M %p", "%a, %d %b %Y %H:%M:%S GMT", "%d-%b-%y %H:%M"],
    ],
)
def test_written_times(form):
    assert ticks([moment.strftime(form) for moment in MOMENTS]) == SECONDS


@pytest.mark.parametrize("spell", [lambda day: f"{day:%Y%m%d}", lambda day: int(f"{day:%Y%m%d}"), datetime.date])
def test_days(spell):
    assert ticks([spell(moment) for moment in MOMENTS]) == [second - second % 86_400 for second in SECONDS]


def test_a_spreadsheets_day_numbers():
    start = datetime(1899, 12, 30, tzinfo=UTC)
    assert ticks([f"{(moment - start) / timedelta(days=1):.6f}" for moment in MOMENTS]) == SECONDS


def test_zones_and_spellings_may_be_mixed():
    tokyo = MOMENTS[0].astimezone(timezone(timedelta(hours=9))).isoformat()
    log = read([tokyo, "2023-11-25 18:30", "25/11/2023 18:30", "Feb 1, 2023 9:05 AM"])
    assert log.events.times.tolist() == SECONDS + SECONDS[::-1]
    assert any("Only some times have a zone" in note for note in log.summary["notes"])


@pytest.mark.parametrize(
    "written",
    [
        *["2023-02-01 18:05:00 GMT+9", "2023-02-01 14:35 UTC+05:30", "Feb 1, 2023 4:05 AM GMT-5"],
        *["Wed Feb 01 2023 10:05:00 GMT+0100 (Central European Standard Time)", "Wed Feb 01 09:05:00 +0000 2023"],
        *["[01/Feb/2023:02:05:00 -0700]", "01/Feb/2023:10:05:00 +0100", "2023-02-01 10:05:00 +0100 CET"],
        *["2023-02-01 04:05:00 EST", "Wed Feb  1 01:05:00 PST 2023", "2023-02-01 18:05 (JST)"],
        *["2023-02-01 10:05:00 Europe/Berlin", "2023-02-01T10:05:00+01:00[Europe/Paris]"],
    ],
)
def test_zones(written):
    assert ticks([written]) == SECONDS[:1]


@pytest.mark.parametrize("zone", ["IST", "CST", "Mars/Olympus"])
def test_an_unclear_zone_is_refused_by_name(zone):
    with pytest.raises(InputError, match=f"the time zone {zone}"):
        read([f"2023-02-01 09:05 {zone}"])
    assert ticks([f"2023-02-01 09:05 {zone}"], time_format=f"%Y-%m-%d %H:%M {zone}") == SECONDS[:1]


def test_fractions_of_a_second_are_kept():
    assert ticks(["1700000000.25", "1700000000,5"]) == [1_700_000_000_250, 1_700_000_000_500]
    assert ticks(["1700000000000000001", "1700000000000000002"]) == [17 * 10**17 + 1, 17 * 10**17 + 2]
    log = read(["2023-11-14T22:13:20.000001Z"])
    assert (log.events.times[0], log.summary["time"]["unit"]) == (17 * 10**14 + 1, "us")


def test_plain_numbers_give_an_order():
    log = read(["3", "10", "2"], since=3)
    assert log.events.times.tolist() == [3, 10]
    assert log.summary["time"]["unit"] is None


@pytest.mark.parametrize("known", ["1700000000", "2023-11-14 22:13:20", 1.7e9, pd.Timestamp(17 * 10**17)])
def test_missing_times_are_counted(known):
    log = read([known, "", "NULL"] if isinstance(known, str) else [known, None, None])
    assert (log.events.times.tolist(), log.summary["dropped"]["no_time"]) == ([1_700_000_000], 2)


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M", "%d.%m.%y %I:%M %p"])
def test_dates_that_could_be_swapped_get_formats_that_work(form):
    written = [MOMENTS[0].strftime(form)]
    with pytest.raises(InputError, match="swapped") as error:
        read(written)
    day_first, month_first, *_ = re.findall("'(%.*?)'", str(error.value))
    assert ticks(written, time_format=day_first) == SECONDS[:1]
    assert ticks(written, time_format=month_first) == [MOMENTS[0].replace(month=1, day=2).timestamp()]


def test_dates_with_no_year():
    assert ticks(["6-4", "6-15"]) == ticks([604, 615], time_format="%m%d") == ticks(["2000-06-04", "2000-06-15"])


@pytest.mark.parametrize(
    ("times", "options", "cause"),
    [
        (["25/01/2024", "26/01/2024", "01/25/2024"], {}, "row 2: '01/25/2024' is not a date of the form"),
        (["24-01-15", "24-01-16"], {}, "swapped"),
        (["2024-01-05", "2024-13-45"], {}, "row 1: '2024-13-45'"),
        (["2024-01-05", "now"], {}, "'now'"),
        (["10:00", "11:00"], {}, "'10:00' is not a date"),
        (["Thu 01/02/2024"], {}, "--time-format"),
        (["12-30", "1-2"], {}, "has no year"),
        (["1700000000", "1700000001", "1700000002000"], {}, "row 2: .* is in ms"),
        (["1.7E+09", "1.70001E+09"], {}, "rounded"),
        (pd.array([1.7e9], "Float32"), {}, "rounded"),
        (["1700000000", "9" * 30], {}, "too large"),
        (["2024-01-05"], {"time_format": "%d/%m/%Y"}, "does not fit"),
        (["2024-01-05"], {"time_format": "dd/mm/yyyy"}, "Bad --time-format"),
        (["", ""], {}, "no row is left that has its time"),
    ],
)
def test_unclear_times_are_refused(times, options, cause):
    with pytest.raises(InputError, match=cause):
        read(times, **options)
