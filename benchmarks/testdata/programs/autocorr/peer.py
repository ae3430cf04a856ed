import numpy as np
import peerlib
from peerlib import Array, Work

FRAMES, SIZE, HOP, LAGS, STEPS = 500, 1200, 480, 400, 6
N = FRAMES * HOP + SIZE
F = np.float32


def with_numba() -> Work:
    from numba import njit, prange

    @njit(parallel=True, cache=True, error_model="numpy", fastmath={"reassoc"})
    def correlate(r: Array, sound: Array, size: int, hop: int) -> None:
        for f in prange(len(r)):
            frame = sound[f * hop : f * hop + size]
            for lag in range(r.shape[1]):
                later, total = frame[lag:], F(0)
                for t in range(len(later)):
                    total += later[t] * frame[t]
                r[f, lag] = total / F(size - lag)

    def work(r: Array, sound: Array) -> Array:
        for _ in range(STEPS):
            correlate(r, sound, SIZE, HOP)
        return r

    return work


peerlib.serve([np.zeros((FRAMES, LAGS), F), F(np.arange(N) % 109 / 109 + peerlib.noise(N) - 1)], numba=with_numba)
