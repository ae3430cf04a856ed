import numpy as np
import peerlib
from peerlib import Array, Work

CHANNELS, N, STEPS = 200, 6000, 200
F = np.float32
LOW = F([0.23037781, 0.71484657, 0.63088077, -0.02798377, -0.18703481, 0.03084138, 0.03288301, -0.01059740])
HIGH = LOW[::-1] * F([1, -1] * 4)


def with_numba() -> Work:
    from numba import njit, prange

    @njit(parallel=True, cache=True)
    def analyse(bands: Array, signal: Array) -> None:
        channels, n = signal.shape
        half = n // 2
        for c in prange(channels):
            x, smooth, detail = signal[c], bands[c, :half], bands[c, half:]
            for k in range(half - 3):
                s = d = F(0)
                for t in range(8):
                    s += LOW[t] * x[2 * k + t]
                    d += HIGH[t] * x[2 * k + t]
                smooth[k], detail[k] = s, d
            for k in range(half - 3, half):
                s = d = F(0)
                for t in range(8):
                    s += LOW[t] * x[(2 * k + t) % n]
                    d += HIGH[t] * x[(2 * k + t) % n]
                smooth[k], detail[k] = s, d

    def work(bands: Array, signal: Array) -> Array:
        for _ in range(STEPS):
            analyse(bands, signal)
        return bands

    return work


peerlib.serve([np.zeros((CHANNELS, N), F), F(peerlib.noise(CHANNELS, N) - 0.5)], numba=with_numba)
