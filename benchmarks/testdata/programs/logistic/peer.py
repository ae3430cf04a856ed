import numpy as np
import peerlib
from peerlib import Array, Work

N, D, STEPS = 30_000, 100, 90
F = np.float32


def with_numba() -> Work:
    from numba import get_num_threads, njit, prange

    @njit(parallel=True, cache=True, error_model="numpy", fastmath={"reassoc"})
    def predict(miss: Array, x: Array, w: Array, label: Array) -> None:
        for i in prange(len(x)):
            z = F(0)
            for j in range(len(w)):
                z += w[j] * x[i, j]
            miss[i] = F(1) / (F(1) + np.exp(-z)) - F(label[i])

    @njit(parallel=True, cache=True, error_model="numpy")
    def descend(w: Array, x: Array, miss: Array, rate: np.float32, parts: int) -> None:
        n, d = x.shape
        slopes = np.empty((parts, d), F)
        for part in prange(parts):
            slope = np.zeros(d, F)
            for i in range(part * n // parts, (part + 1) * n // parts):
                m, row = miss[i], x[i]
                for j in range(d):
                    slope[j] += m * row[j]
            slopes[part] = slope
        for part in range(parts):
            for j in range(d):
                w[j] -= rate * slopes[part, j] / F(n)

    def work(w: Array, miss: Array, x: Array, label: Array) -> Array:
        for _ in range(STEPS):
            predict(miss, x, w, label)
            descend(w, x, miss, F(2), get_num_threads())
        return w

    return work


label = np.uint8(peerlib.scramble(N, D)[:, 0] > 200000 + np.arange(N) % 7 * 100000)
peerlib.serve([np.zeros(D, F), np.zeros(N, F), F(peerlib.noise(N, D) - 0.5), label], numba=with_numba)
