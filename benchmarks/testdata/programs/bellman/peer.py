import numpy as np
import peerlib
from peerlib import Array, Work

N, STEPS = 100_000, 45
M = 10 * N
UNREACHED = 2**31 - 1


def with_numba() -> Work:
    from numba import njit, prange

    @njit(parallel=True, cache=True)
    def relax(after: Array, dist: Array, first: Array, edges: Array) -> None:
        for v in prange(len(dist)):
            best = dist[v]
            for k in range(first[v], first[v + 1]):
                d = dist[edges[k, 0]]
                if d != UNREACHED:
                    best = min(best, d + edges[k, 1])
            after[v] = best

    def work(after: Array, dist: Array, first: Array, edges: Array) -> Array:
        for _ in range(STEPS):
            relax(after, dist, first, edges)
            dist, after = after, dist
        return dist

    return work


k = np.arange(M)
first = np.int32(np.minimum(10 * np.arange(N + 1) + peerlib.scramble(N + 1) % 10, M))
edges = np.int32(np.stack([(peerlib.scramble(M) + k) % N, 1 + k * 37 % 100], axis=1))
dist = np.int32((np.arange(N) > 0) * UNREACHED)
peerlib.serve([dist, dist, first, edges], numba=with_numba)
