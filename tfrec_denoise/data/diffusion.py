"""Item vectors whose cosines say how well items are linked, if only through others."""

from functools import reduce
from itertools import pairwise
from operator import iadd

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tfrec_denoise.data.interactions import Interactions
from tfrec_denoise.data.pairs import close_pairs

_STEPS = 6
_ITEMS_IN_CACHE, _LEAST_LINKS_PER_ROW = 16_384, 32


def closeness(distance: NDArray) -> NDArray:
    """How much two events of one user, so many places apart, link their items."""
    return distance.astype(np.float32) ** -0.5


def item_vectors(events: Interactions, width: int, weights: NDArray | None = None) -> NDArray:
    """`diffused`, for a log. With `weights`, a pair counts as the product of its two events' weights."""
    first, second, distance = close_pairs(events)
    strength = closeness(distance) * (1 if weights is None else weights[first] * weights[second])
    shape = (events.num_items + 1,) * 2
    return diffused(csr_array((strength, (events.items[first], events.items[second])), shape), width)


def diffused(links: csr_array, width: int) -> NDArray:
    """Unit vectors [items, width], from a few steps of diffusion along `links`, whose direction is ignored.

    An item with no link gets zeros.
    """
    graph = links + links.T
    degrees = graph.sum(1)
    scale = ((degrees + np.median(degrees) + 1) ** -0.5).astype(np.float32)
    graph.data *= np.repeat(scale, np.diff(graph.indptr)) * scale[graph.indices]
    popularity = np.sqrt(degrees / max(degrees.sum(), 1))[:, None].astype(np.float32)
    vectors = np.random.default_rng(0).standard_normal((len(degrees), width), np.float32)
    blocks = _column_blocks(graph)
    del graph  # the blocks are a copy of it
    for _ in range(_STEPS):
        vectors -= popularity * (popularity.T @ vectors)  # all items share this direction
        whitened = _whitened(vectors)
        vectors = reduce(iadd, (block @ whitened[columns] for columns, block in blocks))
    vectors -= popularity * (popularity.T @ vectors)
    vectors = vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, ::-1]  # the broadest tastes come first
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-20)


def _column_blocks(graph: csr_array) -> list[tuple[slice, csr_array]]:
    """Parts whose share of the vectors stays in the cache, which can halve the time of a product."""
    items = graph.shape[1]
    count = min(items // _ITEMS_IN_CACHE, graph.nnz // (_LEAST_LINKS_PER_ROW * items))
    if count < 2:
        return [(slice(None), graph)]
    cuts = [slice(*ends) for ends in pairwise(np.linspace(0, items, count + 1).astype(int))]
    return [(columns, graph[:, columns]) for columns in cuts]


def _whitened(vectors: NDArray) -> NDArray:
    values, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    return vectors @ (axes / np.sqrt(np.maximum(values, 0) + 1e-6 * values[-1] + 1e-20)).astype(np.float32)
