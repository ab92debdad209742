"""What other users' histories say about pairs of items.

Users fall into folds, and each fold's evidence leaves its own users out, so no event vouches for itself.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tfrec_denoise.data.diffusion import Diffusion, closeness
from tfrec_denoise.data.interactions import Interactions
from tfrec_denoise.data.pairs import close_pairs

FOLDS = 8
EMBEDDING_WIDTH = 96
_MOST_PAIRS = 1 << 22
_PAIRS_IN_FLIGHT, _MOST_THREADS = 80_000_000, 4  # each thread holds a copy of the graph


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
    strength = closeness(distance)
    diffusion = Diffusion(events, EMBEDDING_WIDTH)
    links = diffusion.links(*np.divmod(pairs, size), np.arange(len(pairs), dtype=np.int32))  # each holds its pair
    embeddings = np.empty((FOLDS, size, EMBEDDING_WIDTH), np.int8)

    def embed(left_out: int) -> None:
        weights = np.bincount(pair, strength * (fold != left_out), len(pairs)).astype(np.float32)
        vectors = diffusion(csr_array((weights[links.data], links.indices, links.indptr), links.shape))
        vectors *= 127
        np.rint(vectors, out=embeddings[left_out], casting="unsafe")

    workers = min(os.cpu_count() or 1, _MOST_THREADS, max(1, _PAIRS_IN_FLIGHT // (len(pairs) + 1)))
    with ThreadPoolExecutor(workers) as threads:
        list(threads.map(embed, range(FOLDS)))

    kept = np.sort(np.argsort(-np.bincount(pair, strength), kind="stable")[:_MOST_PAIRS])
    place = np.full(len(pairs), len(kept))
    place[kept] = np.arange(len(kept))
    cell = place[pair] * FOLDS + fold
    counts = np.empty((len(kept), FOLDS, 3), np.uint8)
    for kind, chosen in enumerate(((distance == 1) & (a <= b), (distance == 1) & (a > b), slice(None))):
        count = np.bincount(cell[chosen], minlength=(len(kept) + 1) * FOLDS)[:-FOLDS]
        counts[..., kind] = np.minimum(count, 255).reshape(-1, FOLDS)
    item_counts = np.bincount(events.users % FOLDS * size + events.items, minlength=FOLDS * size)
    by_fold = item_counts.reshape(FOLDS, size).astype(np.float32)
    return Evidence(pairs[kept], counts, by_fold, embeddings.reshape(-1, EMBEDDING_WIDTH))
