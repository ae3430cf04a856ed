import numpy as np
import peerlib
from peerlib import Array, Work

N, STEPS = 4000, 30


def with_numba() -> Work:
    from numba import get_num_threads, njit, prange

    @njit(parallel=True, cache=True)
    def multiply(y: Array, a: Array, x: Array, parts: int) -> None:
        n = len(x)
        for part in prange(parts):
            lo, hi = part * n // parts, (part + 1) * n // parts
            band = y[lo:hi]
            band[:] = 0
            for i in range(n):
                row, factor = a[i, lo:hi], x[i]
                for j in range(len(band)):
                    band[j] += row[j] * factor

    def work(a: Array, x: Array, y: Array) -> Array:
        for _ in range(STEPS):
            multiply(y, a, x, get_num_threads())
            x, y = y, x
        return x

    return work


i, j = np.ogrid[:N, :N]
x = np.float32(np.arange(N) % 103 / 103.0)
peerlib.serve([np.float32((i * 7 + j * 13) % 101 / (50.0 * N)), x, x], numba=with_numba)
