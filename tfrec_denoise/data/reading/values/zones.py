"""Time zones as people write them, turned into the plain offsets that pandas reads right."""

import zoneinfo

import pandas as pd

from tfrec_denoise.data.reading.values.column import Distinct

# Those that mean one thing. CST, IST, BST and AST each name several zones.
_OFFSETS = {"UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_OFFSETS |= {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11}

_CLOCK = r"(:\d\d(?:[.,]\d+)?(?: ?[AaPp][Mm])?) ?"
_NAME = r"([A-Z]{3,5}|[A-Z][A-Za-z]+(?:/[\w+-]+)+)"
_NAMED = rf"{_CLOCK}[\[(]?{_NAME}[\])]?( \d{{4}})?$"
_UNUSUAL = r":.*(?:[A-Za-z]{2}[A-Za-z/]|[)\]])|/[A-Za-z]{3}/"  # one quick test spares most dates all the rewrites
_REWRITES = [
    (r"^\[(.*)\]$", r"\1"),  # a web server's [10/Oct/2000:13:55:36 -0700]
    (r"^(\d\d?)/([A-Za-z]{3})/(\d{4}):", r"\1 \2 \3 "),
    (rf"{_CLOCK}(?:GMT|UTC) ?([-+]\d)", r"\1 \2"),  # dateutil would take GMT+9 to be nine hours behind
    (rf"{_CLOCK}(Z|[-+]\d\d?(?::?\d\d)?) ?(?:\(.*\)|\[.*\]|[A-Z]{{3,5}})$", r"\1 \2"),  # a name after the offset
]


def with_offsets(text: pd.Series, distinct: Distinct) -> pd.Series:
    """Rewrite the zones of `text`, a part of `distinct.text`. One that is not known is refused by its name."""
    text = text.str.replace(" UTC$", " +0000", regex=True)
    unusual = text[text.str.contains(_UNUSUAL)]
    for pattern, replacement in _REWRITES:
        unusual = unusual.str.replace(pattern, replacement, regex=True)
    text = text.mask(text.index.isin(unusual.index), unusual)
    named = unusual[unusual.str.count(_NAMED) > 0]
    if named.empty:
        return text
    names = named.str.replace(f"^.*?{_NAMED}", r"\2", regex=True)
    rewritten = [_in_zone(times, str(name), distinct) for name, times in named.groupby(names)]
    return pd.concat(rewritten).combine_first(text)


def _in_zone(times: pd.Series, name: str, distinct: Distinct) -> pd.Series:
    if name in _OFFSETS:
        return times.str.replace(_NAMED, rf"\1 {_OFFSETS[name]:+03d}00\3", regex=True)
    is_place = "/" in name and name in zoneinfo.available_timezones()
    local = pd.to_datetime(times.str.replace(_NAMED, r"\1\3", regex=True), format="ISO8601", errors="coerce", utc=True)
    distinct.refuse(
        local.isna() | (not is_place),
        f"has the time zone {name}, which is unclear here. Write it as an offset such as +0530 or, if all times "
        f"are in that zone, put {name} in --time-format as it stands.",
    )
    # The hour that comes twice in autumn is taken as its first.
    stamps = local.dt.tz_localize(None).dt.tz_localize(name, ambiguous=True, nonexistent="shift_forward")
    return stamps.dt.tz_convert("UTC").astype("str")
