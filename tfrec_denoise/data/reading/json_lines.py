"""JSON Lines: one object an event."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from tfrec_denoise.data.reading.table import Table
from tfrec_denoise.errors import InputError

# Numbers stay text: the table libraries round long ids, or refuse a field that is sometimes quoted.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)


def looks_like_json(lines: list[str]) -> bool:
    return bool(re.match(r"""[\s\[]*\{\s*["']""", "".join(filter(_has_content, lines))))


def read_json_lines(path: Path, blocks: Iterable[tuple[int, bytes]]) -> Table:
    def chunks() -> Iterator[pd.DataFrame]:
        for first_line, block in blocks:
            lines = enumerate(block.decode().split("\n"), first_line)
            events = {number: _event(line, path, number) for number, line in lines if _has_content(line)}
            yield pd.DataFrame(list(events.values()), index=list(events))

    return Table("JSON Lines", chunks())


def _has_content(line: str) -> bool:
    return bool(line.strip()) and not line.startswith(("#", "//"))


def _event(line: str, path: Path, number: int) -> dict:
    try:
        event = _DECODER.decode(line.removeprefix("\ufeff"))
    except (json.JSONDecodeError, RecursionError):
        event = None
    if not isinstance(event, dict):
        raise InputError(
            f"{path}, line {number}: {line[:60]!r} is not a whole JSON object. "
            "Write one object a line, in no list, as pandas does with to_json(orient='records', lines=True)."
        )
    return event
