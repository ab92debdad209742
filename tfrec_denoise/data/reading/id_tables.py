"""Items' titles, to show beside their ids."""

from pathlib import Path

import pandas as pd

from tfrec_denoise.data.config import DataConfig
from tfrec_denoise.data.reading.formats.files import File, find_files
from tfrec_denoise.data.reading.formats.opening import open_table
from tfrec_denoise.data.reading.formats.text import unpacked_name
from tfrec_denoise.data.reading.names import plain, rank_of
from tfrec_denoise.data.reading.values.column import Column
from tfrec_denoise.data.reading.values.ids import read_ids
from tfrec_denoise.errors import InputError
from tfrec_denoise.files.formulas import unmarked

_MOVIELENS = {"u.item": "|", "movies.dat": "::"}
_TITLES = [kind + word for word in ("title", "name") for kind in ("", "item", "product", "movie")] + ["description"]


def read_titles(path: str | Path, encoding: str | None = None) -> dict[str, str]:
    """Read a table of titles.

    Args:
        path: a table with an id and a title column, or MovieLens' `u.item` or `movies.dat`.
        encoding: the text's encoding, if it is not Unicode.

    Returns:
        Each item id's title.
    """
    titles: dict[str, str] = {}
    for file in find_files(str(Path(path).expanduser())):
        titles |= _titles_in(file, encoding)
    if not titles:
        raise InputError(f"{path} holds no titles. Give a table of item ids and their titles.")
    return titles


def _titles_in(file: File, encoding: str | None) -> dict[str, str]:
    separator = _MOVIELENS.get(unpacked_name(file.path))
    encoding = encoding or ("latin-1" if separator else None)
    # The two names let the reader tell the header from a title above it.
    table = open_table(file, DataConfig(encoding=encoding, separator=separator, user_col="title", item_col="id"))
    frame = pd.concat(list(table.chunks) or [pd.DataFrame()])
    is_positional = not table.has_header and (separator is not None or frame.shape[1] == 2)
    id_position, title_position = (0, 1) if is_positional else _find_columns(frame, file)

    def locate(row: int) -> str:
        return f"{file}, {table.place} {frame.index[row]}"

    ids = read_ids(Column(frame.iloc[:, id_position], locate), table.is_delimited, keeps_placeholders=True)
    titles = Column(frame.iloc[:, title_position], locate).distinct
    text = unmarked(titles.text) if table.is_delimited else titles.text
    pairs = zip(ids.of_rows(), titles.of_rows(text), strict=True)
    return {item: title for item, title in pairs if item and title}


def _find_columns(frame: pd.DataFrame, file: File) -> tuple[int, int]:
    names = [plain(str(label)) for label in frame.columns]
    titles = [names.index(title) for title in _TITLES if title in names][:1]
    ids = [at for at, name in enumerate(names) if rank_of(name, "item") == 0 and at not in titles]
    ids = ids or [at for at, name in enumerate(names) if name == "id" or rank_of(name, "item") == 1]
    if not len(ids) == len(titles) == 1:
        raise InputError(f"{file} needs one column named item_id and one named title, and has {list(frame.columns)}.")
    return ids[0], titles[0]
