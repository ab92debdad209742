"""Which column holds the user, the item, the time, and whatever the filters need."""

import re
from collections.abc import Sequence
from functools import lru_cache

import pandas as pd

from tfrec_denoise.data.config import DataConfig, flag
from tfrec_denoise.errors import InputError

_SAMPLE_ROWS = 200


def _ids(kinds: str) -> set[str]:
    return {kind + suffix for kind in kinds.split() for suffix in ("", "id", "idx", "no", "number", "code", "key")}


# Each role's usual names, in ranks: a later rank counts only if no column has a name of an earlier one.
_NAMES: dict[str, list[set[str]]] = {
    "user": [
        _ids("user customer cust visitor reviewer member client shopper buyer") | {"uid", "userpseudoid"},
        _ids("session account") | {"username", "usersession"},
    ],
    "item": [
        _ids("item product movie business article track song video book game venue poi sku asin isbn")
        | {"iid", "stockcode", "contentid", "placeid", "locationid", "goodsid"},
        {"itemname", "productname"},
    ],
    "time": [
        {
            event + when
            for event in (
                "",
                "event",
                "unix",
                "click",
                "visit",
                "view",
                "order",
                "purchase",
                "invoice",
                "utc",
            )
            for when in ("time", "timestamp", "ts", "date", "datetime")
        }
        | {"unixreviewtime", "timestampms", "timestamputc", "timems", "epoch", "eventat", "occurredat"},
        {"createdat", "clickedat", "viewedat", "reviewtime", "reviewdate", "transactiondate", "tdat"},
    ],
    "event": [
        {kind + suffix for kind in ("event", "action", "behavior", "behaviour") for suffix in ("", "type", "name")},
        {"type", "interactiontype"},
    ],
    "rating": [{"rating", "ratings", "stars", "overall"}, {"score"}],
    "label": [],
}
_CLOCK = r"(?i)\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)?"
_DATE_OR_UNIX_TIME = (
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?|.*[A-Za-z]{3}.* (19|20)\d\d( .*)?|\d\d?-[A-Za-z]{3}-\d\d.*"
    r"|(19|20)\d\d[01]\d[0-3]\d(\d{6})?|([89]|1\d)\d{8}(\d{3}){0,3}(\.\d+)?"
)


@lru_cache(4096)
def plain(name: str) -> str:
    """A name less its case and punctuation, a unit in brackets, and RecBole's `:type`."""
    return re.sub(r":(token|float)(_seq)?\s*$|\s\(.*\)\s*$|[\W_]", "", name.casefold())


def is_usual_name(name: str, role: str) -> bool:
    return plain(name) in _NAMES[role][0]


def positions_called(wanted: str, labels: Sequence) -> list[int]:
    """The labels that a flag's value means: by exact name, else by another spelling, else by position."""
    names = [label if isinstance(label, str) else "" for label in labels]
    return (
        [position for position, name in enumerate(names) if name == wanted]
        or [position for position, name in enumerate(names) if name and plain(name) == plain(wanted) != ""]
        or [position for position in range(len(names)) if str(position) == wanted.strip()]
    )


def roles_named(cells: list[str], config: DataConfig) -> int:
    """How many of user, item and time a row would name if it were the header."""
    names = {plain(cell[:100]) for cell in cells}
    count = 0
    for role in ("user", "item", "time"):
        given = getattr(config, f"{role}_col")
        by_name = given is not None and not given.isdigit() and plain(given) in names
        count += by_name or any(names & rank for rank in _NAMES[role])
    return count


def find_columns(chunk: pd.DataFrame, config: DataConfig, origin: str) -> dict[str, int]:
    """Each role's position. There is a `clock` too when the time of day has a column apart from the date."""
    sample = chunk.head(_SAMPLE_ROWS)
    given = {role: getattr(config, f"{role}_col") for role in _NAMES}
    wanted = {
        "user": True,
        "item": True,
        "time": (given["time"] or "").lower() != "none",
        "event": config.event_types is not None or given["event"] is not None,
        "rating": config.min_rating is not None or given["rating"] is not None,
        "label": given["label"] is not None,
    }
    found: dict[str, int] = {}
    faults: dict[str, str] = {}
    for role in sorted(filter(wanted.__getitem__, wanted), key=lambda role: given[role] is None):
        free = [position for position in range(sample.shape[1]) if position not in found.values()]
        if given[role] is not None:
            fitting = positions_called(given[role], list(sample.columns))
        else:
            fitting = _usually_named(role, sample, free)
        if role == "time":
            fitting = _set_clock_apart(fitting, sample, free, found)

        if len(fitting) > 1:
            faults[role] = f"columns {' and '.join(map(str, fitting))} each fit the {role}"
        elif fitting and fitting[0] not in free:
            faults[role] = f"column {fitting[0]} is given for two purposes"
        elif fitting:
            found[role] = fitting[0]
        elif given[role] is not None:
            faults[role] = f"there is no column {given[role]!r}"
        elif role != "time":
            faults[role] = f"no column is named as the {role}"
        elif any(_holds(sample, position, _DATE_OR_UNIX_TIME) for position in free):
            faults[role] = "a column seems to hold times but is not named so (--time-col none keeps row order)"
    if faults:
        raise InputError(_ask_for_columns(sample, faults, origin))
    return {role: found[role] for role in [*_NAMES, "clock"] if role in found}


def _usually_named(role: str, sample: pd.DataFrame, free: list[int]) -> list[int]:
    ranks = ([at for at in free if plain(str(sample.columns[at])) in rank] for rank in _NAMES[role])
    return next(filter(None, ranks), [])


def _set_clock_apart(fitting: list[int], sample: pd.DataFrame, free: list[int], found: dict[str, int]) -> list[int]:
    """Where `Date` and `Time` are two columns, record the clock and leave the date."""
    clocks = [at for at in _usually_named("time", sample, free) if _holds(sample, at, _CLOCK)]
    dates = [at for at in fitting if at not in clocks]
    if len(clocks) != 1 or len(dates) != 1 or not _holds(sample, dates[0], r"[^:]*\D[^:]*|\d{8}|.* 00:00:00"):
        return fitting
    found["clock"] = clocks[0]
    return dates


def _examples(sample: pd.DataFrame, position: int) -> pd.Series:
    text = sample.iloc[:, position].dropna().astype(object).map(str).astype("str").str.strip()
    return text[text != ""]


def _holds(sample: pd.DataFrame, position: int, pattern: str) -> bool:
    return bool(_examples(sample, position).str.fullmatch(pattern).mean() > 0.9)


def _ask_for_columns(sample: pd.DataFrame, faults: dict[str, str], origin: str) -> str:
    has_names = any(isinstance(label, str) for label in sample.columns)
    cause = "; ".join(faults.values()) if has_names else "no header names the columns, or a position is wrong"
    lines = [f"{origin}: {cause}. The columns are:"]
    for position, label in enumerate(sample.columns[:40]):
        values = ", ".join(repr(value[:30]) for value in _examples(sample, position).unique()[:3])
        lines.append(f"  {position:>2}  {f'{str(label)[:40]}: ' if has_names else ''}{values}")
    flags = " ".join(f"{flag(f'{role}_col')} COLUMN" for role in faults)
    return "\n".join([*lines, f"Choose by name or position with {flags}."])
