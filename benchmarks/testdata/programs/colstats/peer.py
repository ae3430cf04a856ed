import numpy as np
import peerlib
from peerlib import Array, Work

ROWS, COLS, STEPS = 20_000, 300, 20


def with_numba() -> Work:
    from numba import get_num_threads, njit, prange

    @njit(parallel=True, cache=True)
    def describe(mean: Array, variance: Array, x: Array, parts: int) -> None:
        rows, cols = x.shape
        for part in prange(parts):
            lo, hi = part * cols // parts, (part + 1) * cols // parts
            centre, squares = np.zeros(hi - lo), np.zeros(hi - lo)
            for i in range(rows):
                row = x[i, lo:hi]
                for j in range(len(row)):
                    centre[j] += row[j]
            centre /= rows
            for i in range(rows):
                row = x[i, lo:hi]
                for j in range(len(row)):
                    squares[j] += (row[j] - centre[j]) ** 2
            mean[lo:hi] = centre
            variance[lo:hi] = squares / (rows - 1)

    def work(mean: Array, variance: Array, x: Array) -> Array:
        for _ in range(STEPS):
            describe(mean, variance, x, get_num_threads())
        return variance

    return work


i, j = np.ogrid[:ROWS, :COLS]
peerlib.serve([np.zeros(COLS), np.zeros(COLS), (i * 7 + j * 13) % 101 * (j % 9 + 1) / 10.0], numba=with_numba)
