"""One column of a log, and the ways of reading its cells that all roles share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfrec_denoise.errors import InputError

_MISSING = [
    "",
    "na",
    "n/a",
    "#n/a",
    "<na>",
    "nan",
    "nat",
    "null",
    "(null)",
    "none",
    "nil",
    "undefined",
    "\\n",
    "-",
]


def as_text(value: Any) -> str:
    """A cell as a CSV file would hold it. A float too large to be exact keeps its exponent, to show that."""
    if isinstance(value, float | np.floating) and np.isfinite(value):
        if abs(np.spacing(value)) > 1:
            return f"{value:.5e}"
        if value.is_integer():
            return str(int(value))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def means_missing(text: pd.Series) -> pd.Series:
    return text.str.lower().isin(_MISSING)


@dataclass(frozen=True)
class Column:
    values: pd.Series
    locate: Callable[[int], str]  # a row's file and line

    def distinct(self) -> "Distinct":
        """Work on each distinct value once: there are far fewer of them than rows."""
        try:
            codes, values = pd.factorize(self.values, use_na_sentinel=False)
        except (TypeError, NotImplementedError):
            row = int(self.values.astype(object).map(pd.api.types.is_list_like).to_numpy().argmax())
            raise InputError(f"{self.locate(row)}: a cell holds several values. Give each its own row.") from None
        text = pd.Series(values)
        if not isinstance(text.dtype, pd.StringDtype):
            cells = values.to_numpy() if values.dtype.kind == "f" else values.to_numpy(object)
            text = pd.Series(map(as_text, cells), dtype="str").mask(pd.isna(cells))
        # Quotes outlive parsing when a space follows the separator.
        text = text.fillna("").str.strip()
        if text.str.startswith('"').any():
            padded = pd.Series(values).astype("str").str.startswith(' "')
            text = text.mask(padded, text.str.strip('"'))
        return Distinct(text, codes.astype(np.int32), self.locate)


@dataclass(frozen=True)
class Distinct:
    """Row `r` holds `text[codes[r]]`, with the spaces round it trimmed."""

    text: pd.Series
    codes: NDArray
    locate: Callable[[int], str]

    def refuse(self, faulty: pd.Series, complaint: str) -> None:
        """Stop at the first row whose value is `faulty`, a mask over all or part of `text`."""
        if faulty.any():
            code = faulty.idxmax()
            row = int((self.codes == code).argmax())
            raise InputError(f"{self.locate(row)}: {self.text[code][:60]!r} {complaint}")
