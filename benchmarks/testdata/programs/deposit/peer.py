import numpy as np
import peerlib
from peerlib import Array, Work

SIDE, N, STEPS = 1000, 1_000_000, 10


def with_numba() -> Work:
    from numba import get_num_threads, njit, prange

    # The first grid is the result. The others are private to a thread each, and hold zeros between calls.
    @njit(parallel=True, cache=True)
    def deposit(x: Array, y: Array, charge: Array, grids: Array) -> None:
        parts, side = grids.shape[:2]
        for part in prange(parts):
            mine = grids[part]
            for p in range(part * len(x) // parts, (part + 1) * len(x) // parts):
                i, j = int(y[p]), int(x[p])
                i1, j1 = i + 1 if i + 1 < side else 0, j + 1 if j + 1 < side else 0
                fy, fx, q = y[p] - i, x[p] - j, charge[p]
                mine[i, j] += q * (1 - fy) * (1 - fx)
                mine[i, j1] += q * (1 - fy) * fx
                mine[i1, j] += q * fy * (1 - fx)
                mine[i1, j1] += q * fy * fx
        for row in prange(side):
            for other in range(1, parts):
                for col in range(side):
                    grids[0, row, col] += grids[other, row, col]
                    grids[other, row, col] = 0

    def work(x: Array, y: Array, charge: Array) -> Array:
        grids = np.zeros((get_num_threads(), SIDE, SIDE))
        for _ in range(STEPS):
            deposit(x, y, charge, grids)
        return grids[0]

    return work


p = np.arange(N)
peerlib.serve([peerlib.noise(N) * SIDE, p * p % 999983 * 104729 % 999983 / 999983.0 * SIDE, 1 + p % 7 / 7.0], numba=with_numba)
