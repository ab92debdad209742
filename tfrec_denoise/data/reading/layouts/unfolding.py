"""Turning a file's rows, however they are nested, into one flat row for each event."""

from dataclasses import dataclass

import pandas as pd

from tfrec_denoise.data.config import DataConfig, is_off
from tfrec_denoise.data.reading.layouts.lists import DEEPEST, Lists, find_lists
from tfrec_denoise.data.reading.names import PLAIN_HISTORY, rank_of, singular
from tfrec_denoise.data.reading.values.nested import holds_lists, holds_objects, with_nested_fields

_ROW_ID = "session_id"


@dataclass(frozen=True)
class Unfolding:
    """What to do with each chunk of a file. It is decided once, so that all chunks are read alike."""

    lists: list[Lists]  # outermost first
    renamed: dict  # a column of single values needs a singular name
    numbers_rows: bool  # each row is a history of its own
    config: DataConfig  # with the columns that unfolding has settled
    origin: str

    @property
    def notes(self) -> list[str]:
        """A sentence on text that was split, since it could also have been one id."""
        written = [lists.label for lists in self.lists if lists.separators[lists.label] is not None]
        return [f"Each cell of {label} was read as a list. --list-separator none keeps it whole." for label in written]

    def view(self, chunk: pd.DataFrame, row_prefix: str) -> pd.DataFrame:
        """The chunk's columns, followed by those that nesting had hidden."""
        view = with_nested_fields(chunk)
        if self.numbers_rows:
            view = view.assign(**{_ROW_ID: row_prefix + view.index.astype("str")})
        for lists in self.lists:
            view = lists.unfold(view, self.origin)
        return view.rename(columns=self.renamed) if self.renamed else view

    def own_rows(self, chunk: pd.DataFrame, view: pd.DataFrame) -> pd.DataFrame:
        """The rows to write back: the user's own, or the flat ones where a row held several events."""
        if not self.lists and not self.numbers_rows:
            return chunk
        return view.loc[:, [not holds_objects(cells) for _, cells in view.items()]]


def plan_unfolding(first: pd.DataFrame, config: DataConfig, origin: str) -> Unfolding:
    """Decide from a file's first rows how to unfold all of its chunks."""
    view = with_nested_fields(first)
    numbers_rows = is_off(config.user_col)
    levels: list[Lists] = []
    settled = {}
    while len(levels) <= DEEPEST and (lists := find_lists(view, config, origin)):
        levels.append(lists)
        view = lists.unfold(view, origin)
        if not holds_objects(view[lists.label]):
            break

    listed = [label for lists in levels for label in lists.separators if isinstance(label, str)]
    renamed: dict = {label: singular(label) for label in listed if singular(label) not in view}
    renamed = {label: name for label, name in renamed.items() if not holds_objects(view[label])}
    if levels and not holds_objects(view[levels[-1].label]):
        items = levels[-1].label
        settled["item_col"] = str(renamed.get(items, items))
        if rank_of(str(items), "history") == PLAIN_HISTORY and config.history_col is None:
            settled["history_col"] = settled["item_col"]
    if config.user_col is None and not numbers_rows:
        numbers_rows = _are_anonymous_lists(view, listed)
    if numbers_rows:
        settled["user_col"] = _ROW_ID
    return Unfolding(levels, renamed, numbers_rows, config.model_copy(update=settled), origin)


def _are_anonymous_lists(view: pd.DataFrame, listed: list[str]) -> bool:
    """Whether the rows hold lists of items, and nothing that could be a user."""
    has_lists = bool(listed)
    for label, cells in view.items():
        name = str(label)
        is_history = rank_of(name, "history") is not None
        is_known = any(rank_of(name, role) is not None for role in ("item", "time", "event"))
        if not (is_history or is_known or name in listed or holds_lists(cells)):
            return False
        if rank_of(singular(name), "user") is not None:
            return False
        has_lists |= is_history
    return has_lists
