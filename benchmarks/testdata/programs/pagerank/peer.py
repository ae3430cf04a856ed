import numpy as np
import peerlib
from peerlib import Array, Work

N, STEPS = 200_000, 20
LINKS = 16 * N
F = np.float32


def with_numba() -> Work:
    from numba import njit, prange

    @njit(cache=True)
    def count_links(source: Array, degree: Array) -> None:
        for u in source:
            degree[u] += 1

    @njit(parallel=True, cache=True, error_model="numpy")
    def iterate(rank: Array, share: Array, degree: Array, first: Array, source: Array, damping: np.float32) -> None:
        for v in prange(len(rank)):
            share[v] = rank[v] / F(max(degree[v], 1))
        for v in prange(len(rank)):
            total = F(0)
            for e in range(first[v], first[v + 1]):
                total += share[source[e]]
            rank[v] = (F(1) - damping) / F(len(rank)) + damping * total

    def work(rank: Array, share: Array, degree: Array, first: Array, source: Array) -> Array:
        count_links(source, degree)
        for _ in range(STEPS):
            iterate(rank, share, degree, first, source, F(0.85))
        return rank

    return work


first = np.int32(np.minimum(16 * np.arange(N + 1) + peerlib.scramble(N + 1) % 16, LINKS))
source = np.int32((peerlib.scramble(LINKS) + np.arange(LINKS)) % N)
rank = np.full(N, 1 / N, F)
peerlib.serve([rank, rank, np.zeros(N, np.int32), first, source], numba=with_numba)
