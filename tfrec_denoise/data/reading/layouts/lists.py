"""Rows that hold a list of items or events, which become one row for each."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tfrec_denoise.data.config import DataConfig
from tfrec_denoise.data.reading.columns.candidates import ask_for_columns
from tfrec_denoise.data.reading.names import LOCATION, is_collection, is_plural, positions_called, rank_of, singular
from tfrec_denoise.data.reading.values.column import SAMPLE_ROWS, Column, examples, spread
from tfrec_denoise.data.reading.values.nested import holds_lists, holds_objects, typed, with_nested_fields
from tfrec_denoise.data.reading.values.written_lists import (
    BRACKETS,
    WITH_CLICK,
    have_clicks,
    list_separator,
    split_cell,
)
from tfrec_denoise.errors import InputError

_COLLECTION_RANK, _HISTORY_RANK = 10, 11  # after any name of an item
DEEPEST = 3  # users, their sessions, and those sessions' events


@dataclass(frozen=True)
class Lists:
    """Columns whose lists run side by side, each with its separator if it is text. The first leads to the items."""

    separators: dict[Hashable, str | None]
    has_clicks: bool

    @property
    def label(self) -> Hashable:
        """The column that leads to the items."""
        return next(iter(self.separators))

    def unfold(self, view: pd.DataFrame, origin: str) -> pd.DataFrame:
        """One row for each value, under the index of its own row. An empty list leaves a row with no item."""
        present = {label: separator for label, separator in self.separators.items() if label in view}
        if not present:
            return view
        columns = {label: _values(view[label], separator) for label, separator in present.items()}
        leading = next(iter(columns.values()))
        rows = view.take(leading.index)
        is_padding = _is_padding(leading)
        for label, values in columns.items():
            if not values.index.equals(leading.index):
                raise InputError(f"{origin}: the lists in {label} and {self.label} differ in length. Make them alike.")
            rows[label] = (values.mask(is_padding) if is_padding.any() else values).array
        if leading.dtype.kind in "OU" and not holds_objects(leading) and leading.eq("...").any():
            raise InputError(f"{origin}: NumPy has cut lists in {self.label} short with '...'. Save them as lists.")
        if self.has_clicks:
            items_and_clicks = rows[self.label].astype("str").str.extract(f"^{WITH_CLICK}$")
            rows[self.label] = items_and_clicks[0].array
            rows["clicked"] = items_and_clicks[1].array
        fields = with_nested_fields(rows[list(columns)]).iloc[:, len(columns) :]
        return pd.concat([rows, fields], axis=1)


def find_lists(view: pd.DataFrame, config: DataConfig, origin: str) -> Lists | None:
    """The lists that hold a row's items, unless the row has an item of its own."""
    ranks = {}
    item_positions = []
    for position, (label, cells) in enumerate(view.items()):
        rank = _rank_as_list(cells, position, view, config)
        if rank is not None and list(view.columns).count(label) == 1:
            ranks[label] = rank
        elif _item_rank(position, view.columns, config) not in (None, LOCATION) and not holds_objects(cells):
            item_positions.append(position)
    if not ranks:
        return None
    own_items = np.zeros(len(view), bool)
    for position in item_positions:
        own_items |= Column(view.iloc[:, position], lambda _: origin).is_filled

    best, *others = sorted(ranks, key=ranks.__getitem__)
    separator = _separator(view[best], config)
    values = _values(view[best], separator)
    if own_items[values.dropna().index].any():
        return None
    separators = {best: separator} | _parallel_lists(view, values, separator, config)
    if rivals := [label for label in others if ranks[label] == ranks[best] and label not in separators]:
        raise ask_for_columns(view, {"item": f"{best} and {rivals[0]} each hold lists of items"}, origin)
    return Lists(separators, _have_clicks(values))


def awaits_items(chunk: pd.DataFrame) -> bool:
    """Whether the only columns named for items hold empty lists, as a run of GA4's page views does."""
    named = [cells for label, cells in chunk.items() if rank_of(singular(str(label)), "item") is not None]
    return bool(named) and all(holds_lists(cells) and _values(cells, None).isna().all() for cells in named)


def _item_rank(position: int, labels: pd.Index, config: DataConfig) -> int | None:
    if config.item_col is not None:
        return 0 if position in positions_called(config.item_col, list(labels)) else None
    return rank_of(str(labels[position]), "item")


def _rank_as_list(cells: pd.Series, position: int, view: pd.DataFrame, config: DataConfig) -> int | None:
    """How likely a column is to be the list of items, from 0, or None if it is no such list."""
    name = str(cells.name)
    rank = _item_rank(position, view.columns, config)
    if rank is None and config.item_col is None:
        rank = rank_of(singular(name), "item")
        if rank is None and is_collection(name):
            rank = _COLLECTION_RANK
        if rank is None and rank_of(name, "history") is not None:
            rank = _HISTORY_RANK
    if rank is None and not is_plural(name) and not holds_lists(cells):
        return None
    cells = spread(cells, 10 * SAMPLE_ROWS)  # in GA4 most rows' lists are empty
    separator = _separator(cells, config)
    if separator is None and not holds_lists(cells):
        return None
    values = _values(cells, separator)
    if holds_objects(values):
        return _rank_of_fields(values, config, DEEPEST)
    return 0 if rank is None and config.item_col is None and _have_clicks(values) else rank


def _rank_of_fields(objects: pd.Series, config: DataConfig, depth: int) -> int | None:
    """The best rank as an item of any field of these objects, or of the lists within them."""
    fields = with_nested_fields(objects.to_frame())
    ranks = []
    for position, (label, cells) in enumerate(fields.items()):
        if holds_lists(cells) and depth:
            values = _values(cells, None)
            named = _item_rank(position, fields.columns.map(lambda name: singular(str(name))), config)
            ranks.append(_rank_of_fields(values, config, depth - 1) if holds_objects(values) else named)
        elif label != objects.name and not (config.item_col or "").isdigit():
            ranks.append(_item_rank(position, fields.columns, config))
    return min((rank for rank in ranks if rank is not None), default=None)


def _separator(cells: pd.Series, config: DataConfig) -> str | None:
    is_history = config.history_col is not None and config.history_col == config.item_col == str(cells.name)
    return list_separator(cells, config, is_history)


def _values(cells: pd.Series, separator: str | None) -> pd.Series:
    """A column's lists end to end, each value under the position of its row."""
    cells = cells.reset_index(drop=True)
    if separator is not None:
        cells = pd.Series([split_cell(cell, separator) for cell in cells.tolist()], dtype=object, name=cells.name)
    if holds_lists(cells) and isinstance(cells.dtype, pd.ArrowDtype):  # `explode` fails on a field that is always null
        return pd.DataFrame(index=cells.index).join(cells.list.flatten().to_frame()).iloc[:, 0].rename(cells.name)
    return typed(cells.explode())


def _parallel_lists(
    view: pd.DataFrame, leading: pd.Series, separator: str | None, config: DataConfig
) -> dict[Hashable, str | None]:
    """The other columns that have one value for each of the leading list's."""
    parallel = {}
    for label, cells in view.loc[:, ~view.columns.duplicated(keep=False)].items():
        own = _separator(cells, config)
        if own is None and not holds_lists(cells):
            continue
        if own is not None and BRACKETS not in (own, separator):
            own = separator or own  # a list of times may hold other signs too
        if _values(cells, own).index.equals(leading.index):
            parallel[label] = own
    return parallel


def _have_clicks(values: pd.Series) -> bool:
    is_named_for_items = rank_of(singular(str(values.name)), "item") is not None
    return not is_named_for_items and have_clicks(examples(values).tolist())


def _is_padding(values: pd.Series) -> np.ndarray:
    """The zeros that make lists equally long: they come only in runs, at one end."""
    nowhere = np.zeros(len(values), bool)
    lengths = np.bincount(values.index)
    if holds_objects(values) or holds_lists(values) or lengths.min() != lengths.max():
        return nowhere
    is_zero = values.eq(0) if values.dtype.kind in "iuf" else values.astype("str").eq("0")
    is_zero = is_zero.to_numpy(bool, na_value=False).reshape(len(lengths), -1)
    steps = np.diff(is_zero.astype(np.int8))
    is_at_one_end = (steps >= 0).all() or (steps <= 0).all()
    return is_zero.ravel() if is_at_one_end and is_zero.sum(axis=1).max() > 1 else nowhere
