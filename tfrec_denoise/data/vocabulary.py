"""The user's own ids, and the numbers that models know them by."""

from collections.abc import Iterable
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray


class Vocabulary:
    """Distinct ids, numbered by their place. It only ever grows at its end, so no id changes its number.

    Args:
        ids: the ids, as text, in the order of their numbers.

    Attributes:
        first: the number of the first id. The number before it stands for any unknown id.
    """

    first: ClassVar[int] = 0

    def __init__(self, ids: Iterable[str]) -> None:
        self.ids = pd.Index(ids, dtype="str")

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, id_: object) -> bool:
        return id_ in self.ids

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} ids>"

    @property
    def unknown(self) -> int:
        return self.first - 1

    def numbers_of(self, ids: Iterable[str]) -> NDArray:
        """The number of each id, or `unknown`."""
        return self.ids.get_indexer(pd.Index(ids, dtype="str")).astype(np.int32) + self.first

    def ids_of(self, numbers: ArrayLike) -> pd.Index:
        """The id of each number."""
        return self.ids[np.asarray(numbers) - self.first]

    def extended(self, ids: Iterable[str]) -> Self:
        """A copy with those of `ids` that are new at its end, sorted as text."""
        return type(self)(self.ids.append(pd.Index(ids, dtype="str").difference(self.ids)))


class Catalog(Vocabulary):
    """The items that can be recommended, whether or not they have an event. Number 0 is padding."""

    first = 1


class EventTypes(Vocabulary):
    """The names of a log's event types. Number 0 is for an event that has none."""

    first = 1
