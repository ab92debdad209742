"""Event types, in one spelling."""

import numpy as np
import pandas as pd

from tfrec_denoise.data.reading.values.column import Column
from tfrec_denoise.data.reading.values.ids import Ids


def type_names(types: pd.Series) -> pd.Series:
    """Spell types as a log's are spelt, so that `Buy`, `buy ` and `BUY` are one, and so are `2` and `2.0`."""
    return types.str.normalize("NFKC").str.casefold().str.removesuffix(".0").str.strip(" .")


def read_types(column: Column) -> Ids:
    """Each row's type. A blank has the code -1."""
    names = type_names(column.distinct.text)
    codes, names = pd.factorize(names.mask(names == ""), sort=True)
    return Ids(codes.astype(np.int32)[column.distinct.codes], pd.Index(names, dtype="str"))
