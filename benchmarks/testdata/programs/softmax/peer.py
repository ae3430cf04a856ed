import numpy as np
import peerlib
from peerlib import Array, Work

ROWS, COLS, STEPS = 4000, 1000, 6


def with_numba() -> Work:
    from numba import njit, prange

    @njit(parallel=True, cache=True, fastmath={"reassoc", "contract"})
    def softmax(y: Array, x: Array) -> None:
        rows, cols = x.shape
        for i in prange(rows):
            top, total = x[i, 0], np.float32(0)
            for j in range(cols):
                top = max(top, x[i, j])
            for j in range(cols):
                y[i, j] = np.exp(x[i, j] - top)
                total += y[i, j]
            for j in range(cols):
                y[i, j] /= total

    def work(y: Array, x: Array) -> Array:
        for _ in range(STEPS):
            softmax(y, x)
        return y

    return work


i, j = np.ogrid[:ROWS, :COLS]
x = np.float32((i * 7 + j * 13) % 101 / 10.0)
peerlib.serve([x, x], numba=with_numba)
