"""Item vectors whose cosines say how well items are linked, if only through others."""

from functools import reduce
from itertools import pairwise
from operator import iadd

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tfrec_denoise.data.interactions import Interactions
from tfrec_denoise.data.pairs import close_pairs, pair_weights

_STEPS = 6  # of subspace iteration: enough to bring out the broad tastes, too few to lose the fine ones
_ITEMS_IN_CACHE = 16_384  # a few megabytes of vectors
_LEAST_LINKS_PER_ROW = 32  # in a block; with fewer, adding up the blocks costs more than they save
_ROWS_AT_ONCE = 2048


def closeness(distance: NDArray) -> NDArray:
    """How much two events of one user, so many places apart, link their items."""
    return distance.astype(np.float32) ** -0.5


def item_vectors(events: Interactions, width: int) -> NDArray:
    """[items + 1, width]: the `Diffusion` along a log's close pairs."""
    first, second, distance = close_pairs(events)
    strength = closeness(distance) * pair_weights(events, first, second)
    diffusion = Diffusion(events, width)
    return diffusion(diffusion.links(events.items[first], events.items[second], strength))


class Diffusion:
    """Spreads random vectors along links between a log's items.

    Inside, items are in the order in which they first occur. That puts the popular ones together and a rare
    one beside its neighbours, so that a large catalogue's products mostly read from the cache.
    """

    def __init__(self, events: Interactions, width: int) -> None:
        first = np.full(events.num_items + 1, len(events))
        np.minimum.at(first, events.items, np.arange(len(events)))
        order = np.argsort(first, kind="stable")
        self._place = np.argsort(order).astype(np.int32)
        self._start = np.random.default_rng(0).standard_normal((len(order), width), np.float32)[order]

    def links(self, sources: NDArray, targets: NDArray, strengths: NDArray) -> csr_array:
        return csr_array((strengths, (self._place[sources], self._place[targets])), self._place.shape * 2)

    def __call__(self, links: csr_array) -> NDArray:
        """Unit vectors [items, width], after a few steps that ignore direction. An item with no link gets zeros."""
        graph = links + links.T
        degrees = graph.sum(1)
        scale = ((degrees + np.median(degrees) + 1) ** -0.5).astype(np.float32)
        graph.data *= np.repeat(scale, np.diff(graph.indptr)) * scale[graph.indices]
        popularity = np.sqrt(degrees / max(degrees.sum(), 1))[:, None].astype(np.float32)
        blocks = _column_blocks(graph)
        del graph  # the blocks are a copy of it
        vectors = self._start.copy()
        for _ in range(_STEPS):
            values, axes = _axes_apart_from(popularity, vectors)
            _transform(vectors, axes / np.sqrt(np.maximum(values, 0) + 1e-6 * values[-1] + 1e-20))
            vectors = reduce(iadd, (block @ vectors[columns] for columns, block in blocks))
        _transform(vectors, _axes_apart_from(popularity, vectors)[1][:, ::-1])  # the broadest tastes come first
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-20
        return vectors[self._place]


def _column_blocks(graph: csr_array) -> list[tuple[slice, csr_array]]:
    """Parts whose share of the vectors stays in the cache, which can halve the time of a product."""
    items = graph.shape[1]
    count = min(items // _ITEMS_IN_CACHE, graph.nnz // (_LEAST_LINKS_PER_ROW * items))
    if count < 2:
        return [(slice(None), graph)]
    cuts = [slice(*ends) for ends in pairwise(np.linspace(0, items, count + 1).astype(int))]
    return [(columns, graph[:, columns]) for columns in cuts]


def _parts(array: NDArray) -> list[NDArray]:
    """Views small enough that what is computed from one needs no fresh memory."""
    return np.array_split(array, len(array) // _ROWS_AT_ONCE + 1)


def _axes_apart_from(direction: NDArray, vectors: NDArray) -> tuple[NDArray, NDArray]:
    """Take out of `vectors` a `direction` that all items share, and return their variances and principal axes."""
    shared = direction.T @ vectors
    scatter = np.zeros(vectors.shape[1:] * 2)
    for part, along in zip(_parts(vectors), _parts(direction), strict=True):
        part -= along * shared
        scatter += part.T @ part
    return np.linalg.eigh(scatter)


def _transform(vectors: NDArray, matrix: NDArray) -> None:
    matrix = matrix.astype(np.float32)
    for part in _parts(vectors):
        part[:] = part @ matrix
