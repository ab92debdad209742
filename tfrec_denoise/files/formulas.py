"""The apostrophe that keeps a spreadsheet from running a CSV cell, and taking it off again."""

import re

import pandas as pd

MARK = "'"

# Spreadsheets in East Asian locales take the full-width signs for the usual ones.
_SIGNS = "=+@＝＋－＠-"
_ANY_START = rf"{MARK}*[\s\x00-\x1f]*[{_SIGNS}]"
# With no bracket, bar or further operator, a signed cell calls no function and no program.
_HARMLESS = re.compile(
    r"""
    [+@-] [\w .,-]*                                         # -Nx3kQ, @name, -3,5, +49 30 1234
    | [+-] [$€£¥]? [\d .,:]+ ([eE][+-]\d+)? [ ]? [%$€£¥]?   # -1e+05, -$3.50, -12 %, +01:00
    """,
    re.VERBOSE,
)


def marked(text: pd.Series) -> pd.Series:
    """Put an apostrophe before each cell that a spreadsheet could run.

    A cell that looks marked already gets one more, so that `unmarked` is an exact inverse.

    Args:
        text: cells of a text dtype, which may be missing.

    Returns:
        The cells to write.
    """
    formulas = _is_formula(text)
    return text.mask(formulas, MARK + text) if formulas.any() else text


def unmarked(text: pd.Series) -> pd.Series:
    """Undo `marked`. Any other leading apostrophe, as in `'Tis`, stays.

    Args:
        text: cells of a text dtype, which may be missing.

    Returns:
        The cells as they were before they were marked.
    """
    has_mark = text.str.startswith(MARK, na=False).to_numpy(bool, copy=True)
    if not has_mark.any():
        return text
    has_mark[has_mark] = _is_formula(text[has_mark]).to_numpy()
    return text.mask(has_mark, text.str.slice(1))


def _is_formula(text: pd.Series) -> pd.Series:
    """Whether each cell could run, once its leading apostrophes are off."""
    found = text.str.match(_ANY_START, na=False).to_numpy(bool, copy=True)
    found[found] = [_HARMLESS.fullmatch(cell.lstrip(MARK)) is None for cell in text[found].tolist()]
    return pd.Series(found, text.index)
