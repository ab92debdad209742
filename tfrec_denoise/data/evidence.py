"""What other users' histories say about pairs of items.

Users fall into folds, and each fold's evidence leaves its own users out, so no event vouches for itself.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from tfrec_denoise.data.interactions import Interactions
from tfrec_denoise.data.pairs import close_pairs

FOLDS = 8
EMBEDDING_WIDTH = 96
_MOST_PAIRS = 1 << 22
_POWER_STEPS = 6


@dataclass(frozen=True, eq=False)
class Evidence:
    pairs: NDArray  # int64 [pairs], sorted: smaller item × (items + 1) + larger item
    pair_counts: NDArray  # uint8 [pairs, FOLDS, 3]: each fold's own count of "next" either way, and "near"
    item_counts: NDArray  # float32 [FOLDS, items + 1]: each fold's own
    embeddings: NDArray  # int8 [FOLDS × (items + 1), EMBEDDING_WIDTH]: unit vectors × 127


def gather_evidence(events: Interactions) -> Evidence:
    size = events.num_items + 1
    first, second, distance = close_pairs(events)
    a, b = events.items[first].astype(np.int64), events.items[second].astype(np.int64)
    fold = events.users[first] % FOLDS
    pairs, pair = np.unique(np.minimum(a, b) * size + np.maximum(a, b), return_inverse=True)
    closeness = (distance**-0.5).astype(np.float32)

    embeddings = []
    for left_out in range(FOLDS):
        weights = np.bincount(pair, closeness * (fold != left_out), len(pairs)).astype(np.float32)
        embeddings.append(_embed(csr_array((weights, np.divmod(pairs, size)), (size, size))))

    kept = np.sort(np.argsort(-np.bincount(pair, closeness), kind="stable")[:_MOST_PAIRS])
    place = np.full(len(pairs), len(kept))
    place[kept] = np.arange(len(kept))
    cell = place[pair] * FOLDS + fold
    counts = np.empty((len(kept), FOLDS, 3), np.uint8)
    for kind, chosen in enumerate(((distance == 1) & (a <= b), (distance == 1) & (a > b), slice(None))):
        count = np.bincount(cell[chosen], minlength=(len(kept) + 1) * FOLDS)[:-FOLDS]
        counts[..., kind] = np.minimum(count, 255).reshape(-1, FOLDS)
    item_counts = np.bincount(events.users % FOLDS * size + events.items, minlength=FOLDS * size)
    return Evidence(pairs[kept], counts, item_counts.reshape(FOLDS, size).astype(np.float32), np.vstack(embeddings))


def _embed(upper: csr_array) -> NDArray:
    """Vectors whose cosines say how well items are linked, if only through others: a few steps of diffusion."""
    graph = upper + upper.T
    degrees = graph.sum(1)
    scale = diags_array((degrees + np.median(degrees) + 1) ** -0.5)
    graph = (scale @ graph @ scale).astype(np.float32)
    vectors = np.random.default_rng(0).standard_normal((len(degrees), EMBEDDING_WIDTH), np.float32)
    main = np.sqrt(degrees / max(degrees.sum(), 1))[:, None].astype(np.float32)  # popularity, which all share
    for _ in range(_POWER_STEPS):
        vectors = graph @ _whitened(vectors - main @ (main.T @ vectors))
    vectors -= main @ (main.T @ vectors)
    vectors = vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, ::-1]  # the broadest tastes come first
    return np.rint(127 * vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-20)).astype(np.int8)


def _whitened(vectors: NDArray) -> NDArray:
    values, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    return vectors @ (axes / np.sqrt(np.maximum(values, 0) + 1e-6 * values[-1] + 1e-20)).astype(np.float32)
