"""From a name, a path or a DataFrame to a `Log`."""

import glob
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from tfrec_denoise.data import named, ordering
from tfrec_denoise.data.config import DataConfig, absolute
from tfrec_denoise.data.demo import simulate
from tfrec_denoise.data.filters import apply_filters, complete_rows
from tfrec_denoise.data.interactions import Interactions, offsets_of
from tfrec_denoise.data.k_core import k_core
from tfrec_denoise.data.log import Log, Rows
from tfrec_denoise.data.reading.fields import Fields, read_fields
from tfrec_denoise.data.reading.source import Source
from tfrec_denoise.data.summary import summarise
from tfrec_denoise.errors import InputError, unknown_name


def load_log(source: str | Path | pd.DataFrame, **options: Any) -> Log:
    """Read a data set, a file, a folder or glob of parts, or a DataFrame, with `DataConfig`'s options."""
    log = _load(source, options, keep_rows=False)[0]
    pa.default_memory_pool().release_unused()  # or the parser's buffers would stay for the whole training
    return log


def load_rows(source: str | Path | pd.DataFrame, **options: Any) -> tuple[Log, Rows]:
    """`load_log`, together with the rows as the user wrote them and the event that each became."""
    log, rows = _load(source, options, keep_rows=True)
    assert rows is not None
    return log, rows


def _load(given: str | Path | pd.DataFrame, options: dict[str, Any], keep_rows: bool) -> tuple[Log, Rows | None]:
    config = DataConfig(**{key: value for key, value in options.items() if value is not None})
    address = _address(given)
    dataset = address if address in named.DATASETS else None
    if dataset is not None:
        config = config.with_defaults({"data_dir": named.default_data_dir()})
    source = _gather(given, address, config, keep_rows)
    fields = read_fields(source)
    users, items, times, parts = fields.users.codes, fields.items.codes, fields.times, source.parts()

    sieve = complete_rows(fields, source)
    read = {
        "users": _count(users[sieve.kept]),
        "items": _count(items[sieve.kept]),
        "events": int(sieve.kept.sum()),
    }
    apply_filters(sieve, fields, source, source.config)

    # From here on, `order` lists the rows that are events, in the order of events.
    order = np.flatnonzero(sieve.kept).astype(np.int32)
    copies = originals = order[:0]
    newest_first = False
    if times is None:
        order = ordering.by_user(order, users)
    else:
        order, newest_first = ordering.in_time_order(order, users, times.ticks, parts)
        copy_places, original_places = ordering.duplicates(order, users, items, times.ticks)
        copies, originals, order = order[copy_places], order[original_places], np.delete(order, copy_places)
    if parts.any():
        order = ordering.by_user(order[np.argsort(parts[order], kind="stable")], users)
    in_core = k_core(users[order], items[order], config.min_user_events, config.min_item_events)
    order = order[in_core]
    dropped = sieve.dropped | {"duplicate": len(copies), "k_core": len(in_core) - len(order)}

    events, user_ids, item_ids = _number(fields, order)
    summary = summarise(dataset, source, times, newest_first, read, dropped, events)
    log = Log(events, user_ids, item_ids, address, config, summary, parts[order] if parts.any() else None)
    if log.parts is not None and times is None:
        _refuse_cumulative_parts(events, log.parts)
    if not keep_rows:
        return log, None
    event = np.full(len(users), -1, np.int64)
    event[order] = np.arange(len(order))
    event[copies] = event[originals]
    return log, _rows(source, fields, event)


def _address(given: str | Path | pd.DataFrame) -> str | None:
    """What finds the same log again from any working directory."""
    if isinstance(given, pd.DataFrame):
        return None
    if not isinstance(given, str | Path) or given == "":
        raise InputError(f"A log is a data set's name, a path or a pandas DataFrame, not {given!r:.60}.")
    if given in named.DATASETS:
        return str(given)
    path = Path(given).expanduser()
    if not path.exists() and isinstance(given, str):
        if given.lower() in named.DATASETS:
            return given.lower()
        if given == path.stem and not glob.has_magic(given):
            raise unknown_name("data set or file", given, named.DATASETS)
    return absolute(path)


def _gather(given: str | Path | pd.DataFrame, address: str | None, config: DataConfig, keep_rows: bool) -> Source:
    if address is None or address == named.DEMO:
        source = Source(config, keep_rows)
        source.add_frame(given if address is None else simulate())
    else:
        path, recipe = named.locate(address, config) if address in named.DATASETS else (address, {})
        source = Source(config.with_defaults(recipe), keep_rows)
        source.add_files(str(path))
    for part, held_out in enumerate([config.valid_file, config.test_file], 1):
        if held_out is not None:
            source.add_files(held_out, part)
    return source


def _count(codes: NDArray) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def _number(fields: Fields, order: NDArray) -> tuple[Interactions, pd.Index, pd.Index]:
    """The events, with only the users and items that they use."""

    items = fields.items.codes[order]
    item_counts = np.bincount(items, minlength=len(fields.items.names))
    lengths = np.bincount(fields.users.codes[order], minlength=len(fields.users.names))
    events = Interactions(
        offsets=offsets_of(lengths[lengths > 0]),
        items=np.cumsum(item_counts > 0, dtype=np.int32)[items],
        num_items=int(np.count_nonzero(item_counts)),
        times=None if fields.times is None else fields.times.ticks[order],
        noise_labels=None if fields.noise_labels is None else fields.noise_labels[order],
    )
    return events, fields.users.names[lengths > 0], fields.items.names[item_counts > 0]


def _refuse_cumulative_parts(events: Interactions, parts: NDArray) -> None:
    """Some splits repeat the whole history in each file. Without times, only the pattern gives that away."""
    starts = np.flatnonzero((np.diff(parts) > 0) & (events.positions[1:] > 0)) + 1
    starts = starts[starts + 1 < events.offsets[events.users[starts] + 1]]
    firsts = starts - events.positions[starts]
    restarts = np.all([events.items[starts + step] == events.items[firsts + step] for step in (0, 1)], axis=0)
    if restarts.sum() > events.num_users / 2:
        raise InputError(
            "The held-out files repeat each user's training history, which would leak into the scores. "
            "Keep only the held-out events in --valid-file and --test-file."
        )


def _rows(source: Source, fields: Fields, event: NDArray) -> Rows:
    first = source.pieces[0]
    return Rows(
        table=pd.concat(source.rows, ignore_index=True),
        has_header=first.table.has_header,
        user_ids=fields.users.of_rows(),
        item_ids=fields.items.of_rows(),
        time_column=first.labels.get("time"),
        files=source.files,
        event=event,
    )
