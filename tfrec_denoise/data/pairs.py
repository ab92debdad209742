"""How often one item comes shortly after another."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tfrec_denoise.data.interactions import Interactions, offsets_of

KINDS = ("next", "soon after", "soon before", "near")
_WINDOW = 10
_MOST_LINKS = 256
_MOST_OCCURRENCES = 1 << 24


def close_pairs(events: Interactions) -> tuple[NDArray, NDArray, NDArray]:
    """Each two events of one user within a window: the first, the second, and their distance.

    A very large log gets a narrower window.
    """
    window = int(np.clip(_MOST_OCCURRENCES // max(len(events), 1), 1, _WINDOW))
    later = [np.flatnonzero(events.positions >= distance).astype(np.int32) for distance in range(1, window + 1)]
    distance = np.repeat(np.arange(1, window + 1, dtype=np.int8), [len(group) for group in later])
    second = np.concatenate(later)
    return second - distance, second, distance


def _by_direction(events: Interactions, weights: NDArray | None) -> tuple[csr_array, csr_array, csr_array]:
    """How often b comes right after a; a little after it, by 1/distance; and anywhere after it in the window."""
    first, second, distance = close_pairs(events)
    cells, shape = (events.items[first], events.items[second]), (events.num_items + 1,) * 2
    weight = np.ones(len(first), np.float32) if weights is None else weights[first] * weights[second]
    return (
        csr_array((weight * (distance == 1), cells), shape),
        csr_array((weight * (distance > 1) / distance, cells), shape),
        csr_array((weight, cells), shape),
    )


def strongest_links(events: Interactions, weights: NDArray | None = None) -> tuple[NDArray, NDArray, NDArray]:
    """Each item's strongest links: row offsets, linked items, and strengths [links, KINDS].

    A strength is the root of a cosine, so that neither a popular item nor a frequent pair drowns the rest.
    With `weights`, an occurrence counts as the product of its two events' weights.
    """
    following, soon_after, after = _by_direction(events, weights)
    near = after + after.T
    del after
    degrees = np.diff(near.indptr)
    scale = ((events.item_counts + 1) ** -0.5).astype(np.float32)
    scale = np.repeat(scale, degrees) * scale[near.indices]
    strengths = np.empty((near.nnz, len(KINDS)), np.float32)
    for kind, counts in enumerate((following, soon_after, (following + soon_after).T.tocsr(), near)):
        # `near` has every pair, so adding it lays any counts out in its order.
        strengths[:, kind] = np.sqrt(((counts + near).data - near.data) * scale)
    del following, soon_after, scale  # on a large log, the result needs their memory

    keep = np.ones(near.nnz, bool)
    for item in np.flatnonzero(degrees > _MOST_LINKS):
        row = slice(*near.indptr[item : item + 2])
        keep[row][np.argpartition(strengths[row].sum(1), -_MOST_LINKS)[:-_MOST_LINKS]] = False
    return offsets_of(np.minimum(degrees, _MOST_LINKS)), near.indices[keep].astype(np.int32), strengths[keep]
