"""Ids, which stay the user's own text."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfrec_denoise.data.reading.column import Column, Distinct, as_text, means_missing

MAX_ID_LENGTH = 2_048
_WHOLE = r"-?\d+([.,]0{1,2}|\.0{4,})?"  # 1.000 and 1,000 may be a thousand
_WITH_EXPONENT = r"\d([.,]\d+)?[eE]\+\d\d"


@dataclass(frozen=True)
class Ids:
    """Row `r` has the id `names[codes[r]]`, or none if its code is -1. The names are sorted."""

    codes: NDArray
    names: pd.Index

    def of_rows(self) -> pd.Index:
        return self.names.append(pd.Index([""], dtype="str")).take(self.codes)


def as_ids(values: Iterable[Any]) -> list[str]:
    """A caller's ids as the text that reading gives: 7, 7.0 and "7" are the same id, and "007" is another."""
    return [as_text(value).strip() for value in values]


def read_ids(column: Column) -> Ids:
    distinct = column.distinct()
    text = distinct.text
    distinct.refuse(
        text.str.len() > MAX_ID_LENGTH,
        f"starts an id longer than the limit of {MAX_ID_LENGTH:,} characters. Is this the right column?",
    )
    distinct.refuse(text.str.contains("\n", regex=False), "is an id that spans lines. Look for a stray quote.")
    unusual = text[~text.str.isdecimal()]
    missing = means_missing(unusual)
    rest = unusual[~missing]
    if missing.sum() < len(text) and rest.str.fullmatch(f"{_WHOLE}|{_WITH_EXPONENT}").all():
        text = text.copy()
        text[unusual.index] = _as_integers(rest, distinct).reindex(unusual.index, fill_value="")
    codes, names = pd.factorize(text.mask(text == ""), sort=True)
    return Ids(codes.astype(np.int32)[distinct.codes], pd.Index(names, dtype="str"))


def _as_integers(numbers: pd.Series, distinct: Distinct) -> pd.Series:
    """Undo what a float column does to whole numbers, unless it has lost digits."""
    exact = numbers[numbers.str.contains("[eE]")].str.replace(",", ".").astype(object).map(Decimal)
    # R writes 100000 as 1e+05, while a spreadsheet rounds only numbers of 12 digits or more.
    rounded = exact.map(lambda n: n != int(n) or n > 2**53 or (n >= 10**7 and n.as_tuple().exponent > 0))
    distinct.refuse(
        rounded.astype(bool),
        "is an id that a spreadsheet or a float column has rounded, so different ids may have merged. "
        "Export the log again with its ids as text.",
    )
    numbers = numbers.str.replace(r"[.,]0+$", "", regex=True)
    return exact.map(int).astype("str").combine_first(numbers) if len(exact) else numbers
