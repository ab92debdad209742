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
    later = [np.flatnonzero(events.positions >= distance) for distance in range(1, window + 1)]
    distance = np.repeat(np.arange(1, window + 1, dtype=np.int8), [len(group) for group in later])
    second = np.concatenate(later)
    return second - distance, second, distance


def pair_counts(events: Interactions, weights: NDArray | None = None) -> tuple[csr_array, NDArray]:
    """The pairs (a, b) that occur close together, as a sparse pattern, and their counts [pairs, KINDS].

    b comes right after a; a little after a, or before it, by 1/distance; or anywhere in the window.
    With `weights`, an occurrence counts as the product of its two events' weights.
    """
    size = events.num_items + 1
    first, second, distance = close_pairs(events)
    a, b = events.items[first].astype(np.int64), events.items[second].astype(np.int64)
    weight = np.ones(len(a), np.float32) if weights is None else weights[first] * weights[second]

    keys, pair = np.unique(np.concatenate([a * size + b, b * size + a]), return_inverse=True)
    forwards, backwards = np.split(pair, 2)
    counts = np.empty((len(keys), len(KINDS)), np.float32)
    counts[:, 0] = np.bincount(forwards, weight * (distance == 1), len(keys))
    counts[:, 1] = np.bincount(forwards, weight * (distance > 1) / distance, len(keys))
    counts[:, 2] = np.bincount(backwards, weight / distance, len(keys))
    counts[:, 3] = np.bincount(pair, np.tile(weight, 2), len(keys))
    rows, columns = np.divmod(keys, size)
    starts = offsets_of(np.bincount(rows, minlength=size))
    return csr_array((counts[:, 3], columns, starts), (size, size)), counts


def strongest_links(events: Interactions, weights: NDArray | None = None) -> tuple[NDArray, NDArray, NDArray]:
    """Each item's strongest links: row offsets, linked items, and strengths [links, KINDS].

    A strength is the root of a cosine, so that neither a popular item nor a frequent pair drowns the rest.
    """
    pattern, counts = pair_counts(events, weights)
    degrees = np.diff(pattern.indptr)
    rows = np.repeat(np.arange(len(degrees), dtype=np.int32), degrees)
    scale = ((events.item_counts + 1) ** -0.5).astype(np.float32)
    strengths = np.sqrt(counts * (scale[rows] * scale[pattern.indices])[:, None])

    crowded = np.flatnonzero(degrees[rows] > _MOST_LINKS)
    total = strengths[crowded].sum(1)
    order = crowded[np.argsort(rows[crowded] - total.astype(np.float64) / (1 + total), kind="stable")]
    keep = np.ones(len(rows), bool)
    keep[order[crowded - pattern.indptr[rows[crowded]] >= _MOST_LINKS]] = False
    return (
        offsets_of(np.minimum(degrees, _MOST_LINKS)),
        pattern.indices[keep].astype(np.int32),
        strengths[keep],
    )
