import numpy as np
import peerlib
from peerlib import Array, Work

N, SIZE, STEPS = 1500, 7, 8


def with_numba() -> Work:
    from numba import njit, prange

    @njit(parallel=True, cache=True)
    def convolve(dst: Array, src: Array, weights: Array) -> None:
        for i in prange(len(dst)):
            out = dst[i]
            out[:] = 0
            for p in range(weights.shape[0]):
                for q in range(weights.shape[1]):
                    row, weight = src[i + p, q:], weights[p, q]
                    for j in range(len(out)):
                        out[j] += weight * row[j]

    def work(dst: Array, src: Array, weights: Array) -> Array:
        for _ in range(STEPS):
            convolve(dst, src, weights)
        return dst

    return work


i, j = np.ogrid[: N + SIZE - 1, : N + SIZE - 1]
p, q = np.ogrid[:SIZE, :SIZE]
src, weights = np.float32((i * 7 + j * 13) % 101 / 101.0), np.float32((p * 3 + q * 5) % 11 / 250.0)
peerlib.serve([np.zeros((N, N), np.float32), src, weights], numba=with_numba)
