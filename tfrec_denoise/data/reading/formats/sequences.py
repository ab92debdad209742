"""Sequence files: one user a line, then that user's items, oldest first."""

import re
from collections.abc import Iterable

import pandas as pd
import pyarrow as pa

from tfrec_denoise.data.reading.formats.files import File
from tfrec_denoise.data.reading.formats.table import Table
from tfrec_denoise.data.reading.formats.text import Block, numbered_lines
from tfrec_denoise.data.reading.names import rank_of
from tfrec_denoise.errors import InputError

SEQUENCES = "sequences"
_GAP = r"[ \t,;]+"
_WIDER_THAN_A_LOG = 6


def looks_like_sequences(lines: list[str]) -> bool:
    """Each line starts with a new user, and the lines differ in length as a table's rows do not."""
    lines = [line.strip(" \t,;") for line in lines if not line.startswith("#")]
    if not any(lines) or any(re.search(r'["|\[]|\d:\d|::', line) for line in lines):
        return False
    rows = [re.split(_GAP, line) for line in lines if line]
    lengths = {len(row) for row in rows}
    gaps = {gap[0] for line in lines for gap in re.findall(_GAP, line)}
    if len({row[0] for row in rows}) < len(rows):
        return False
    if gaps == {" "}:
        return len(lengths) > 1 or min(lengths) >= _WIDER_THAN_A_LOG
    # Only the gap after the user may differ from the rest: a table's text columns mix them anywhere.
    between_items = {gap[0] for line in lines for gap in re.findall(_GAP, line)[1:]}
    return len(lengths) > 2 and max(lengths) >= _WIDER_THAN_A_LOG and len(between_items) == 1


def read_sequences(file: File, blocks: Iterable[Block]) -> Table:
    """One row for each item. A user with none gets a blank one, so that the line is counted."""
    numbered = {number: line for block in blocks for number, line in numbered_lines(block)}
    lines = pd.Series(numbered, dtype=pd.ArrowDtype(pa.large_string())).str.replace("[,;]", " ", regex=True).str.strip()
    words = lines[lines != ""].str.split().list.flatten()
    is_item = words.index.duplicated()
    users = words[~is_item]
    if len(users) and rank_of(users.iloc[0], "user") is not None:
        users = users.iloc[1:]
    if not users.is_unique:
        line = users.duplicated().idxmax()
        raise InputError(
            f"{file}, line {line}: user {users[line]!r} has a second line, but a sequence file has one a user, "
            "with the id first. Baskets need such an id too. For a table, give --user-col and --item-col."
        )
    rows = users.to_frame("user_id").join(words[is_item].rename("item_id"))
    note = "Each line was read as a user, then that user's items, oldest first."
    return Table(SEQUENCES, iter([rows.astype("str").fillna("")]), notes=[note])
