import numpy as np
import peerlib
from peerlib import Array, Work

N, DISTRICTS, GROUPS, STEPS = 2_000_000, 400, 18, 25


def with_numba() -> Work:
    from numba import get_num_threads, njit, prange

    @njit(parallel=True, cache=True)
    def tabulate(district: Array, age: Array, weight: Array, table: Array, parts: int) -> None:
        n, (districts, groups) = len(age), table.shape
        private = np.zeros((parts, districts, groups))
        for part in prange(parts):
            mine = private[part]
            for i in range(part * n // parts, (part + 1) * n // parts):
                if age[i] >= 0:
                    mine[district[i], min(age[i] // 5, groups - 1)] += weight[i]
        for part in range(parts):
            table += private[part]

    def work(district: Array, age: Array, weight: Array, table: Array) -> Array:
        for _ in range(STEPS):
            tabulate(district, age, weight, table, get_num_threads())
        return table

    return work


i, mixed = np.arange(N), peerlib.scramble(N)
district, age = np.int16((mixed + i) % DISTRICTS), np.int8(np.maximum(mixed % 100 - 2, -1))
peerlib.serve([district, age, 0.5 + i % 31 / 20, np.zeros((DISTRICTS, GROUPS))], numba=with_numba)
