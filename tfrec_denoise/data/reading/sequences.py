"""Sequence files: one user a line, then that user's items, oldest first."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from tfrec_denoise.data.reading.columns import is_usual_name
from tfrec_denoise.data.reading.table import Table
from tfrec_denoise.errors import InputError

SEQUENCES = "sequences"
_GAP = r"[ \t,;]+"
_WIDER_THAN_A_LOG = 6


def looks_like_sequences(lines: list[str]) -> bool:
    """Each line starts with a new user, and the lines differ in length as a table's rows do not."""
    lines = [line.strip(" \t,;") for line in lines if not line.startswith("#")]
    if not any(lines) or any(re.search(r'["|]|\d:\d|::', line) for line in lines):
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


def read_sequences(path: Path, blocks: Iterable[tuple[int, bytes]]) -> Table:
    def chunks() -> Iterator[pd.DataFrame]:
        seen: set[str] = set()
        for first_line, block in blocks:
            lines, users, items = [], [], []
            for number, line in enumerate(block.decode().split("\n"), first_line):
                cells = line.replace(",", " ").replace(";", " ").split()
                if not cells or line.startswith("#"):
                    continue
                user, *history = cells
                if not seen and is_usual_name(user, "user"):
                    continue
                if user in seen:
                    raise InputError(
                        f"{path}, line {number}: user {user!r} has a second line, but a sequence file has "
                        "one a user, with the id first. For a table, give --user-col and --item-col."
                    )
                seen.add(user)
                lines += [number] * len(history)
                users += [user] * len(history)
                items += history
            yield pd.DataFrame({"user_id": users, "item_id": items}, index=lines, dtype="str")

    note = "Each line was read as a user, then that user's items, oldest first."
    return Table(SEQUENCES, chunks(), notes=[note])
