"""Items' titles, to show beside their ids."""

from pathlib import Path

import pandas as pd

from tfrec_denoise.data.config import DataConfig
from tfrec_denoise.data.reading.column import Column
from tfrec_denoise.data.reading.columns import is_usual_name, plain
from tfrec_denoise.data.reading.files import find_files, text_blocks, unpacked_name
from tfrec_denoise.data.reading.formats import open_table
from tfrec_denoise.data.reading.ids import read_ids
from tfrec_denoise.errors import InputError

_MOVIELENS = {"u.item": "|", "movies.dat": "::"}
_TITLES = [kind + word for word in ("title", "name") for kind in ("", "item", "product", "movie")] + ["description"]


def read_titles(path: str | Path, encoding: str | None = None) -> dict[str, str]:
    """Item id to title, from a table with those two columns, or MovieLens' `u.item` or `movies.dat`."""
    titles: dict[str, str] = {}
    for file in find_files(str(Path(path).expanduser())):
        ids, names = _id_and_title(file, encoding)
        locate = lambda row, file=file, lines=ids.index: f"{file}, line {lines[row]}"  # noqa: E731
        text = Column(names, locate).distinct()
        pairs = zip(read_ids(Column(ids, locate)).of_rows(), text.text.take(text.codes), strict=True)
        titles |= {item: title for item, title in pairs if item and title}
    if not titles:
        raise InputError(f"{path} holds no titles. Give a table of item ids and their titles.")
    return titles


def _id_and_title(path: Path, encoding: str | None) -> tuple[pd.Series, pd.Series]:
    if separator := _MOVIELENS.get(unpacked_name(path)):  # these have bare quotes, which CSV forbids
        text = b"".join(block for _, block in text_blocks(path, encoding or "latin-1")).decode()
        rows = [[*line.split(separator), ""][:2] for line in text.split("\n")]
        frame = pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype="str")
        return frame[0], frame[1]

    # The two names let the reader tell the header from a title above it.
    table = open_table(path, DataConfig(encoding=encoding, user_col="title", item_col="id"))
    frame = pd.concat(list(table.chunks) or [pd.DataFrame()])
    names = [plain(str(label)) for label in frame.columns]
    titles = [names.index(title) for title in _TITLES if title in names][:1]
    ids = [at for at, name in enumerate(names) if is_usual_name(name, "item") and at not in titles]
    ids = ids or [at for at, name in enumerate(names) if name == "id"]
    if len(ids) == len(titles) == 1:
        return frame.iloc[:, ids[0]], frame.iloc[:, titles[0]]
    if len(names) == 2 and not table.has_header:
        return frame[0], frame[1]
    raise InputError(f"{path} needs one column named item_id and one named title, and has {list(frame.columns)}.")
