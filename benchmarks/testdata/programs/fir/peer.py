import numpy as np
import peerlib
from peerlib import Array, Work

N, ORDER, STEPS = 2_000_000, 128, 4
BLOCK = 2048


def with_numba() -> Work:
    from numba import njit, prange

    @njit(parallel=True, cache=True)
    def apply(y: Array, x: Array, taps: Array) -> None:
        for block in prange((len(x) + BLOCK - 1) // BLOCK):
            lo, hi = block * BLOCK, min((block + 1) * BLOCK, len(x))
            y[lo:hi] = 0
            for k in range(len(taps)):
                start = max(lo, k)
                out, delayed, tap = y[start:hi], x[start - k :], taps[k]
                for i in range(len(out)):
                    out[i] += tap * delayed[i]

    def work(x: Array, y: Array, taps: Array) -> Array:
        for _ in range(STEPS):
            apply(y, x, taps)
            x, y = y, x
        return x

    return work


k = np.arange(ORDER)
x = np.float32(peerlib.noise(N) - 0.5)
peerlib.serve([x, x, np.float32(np.minimum(k + 1, ORDER - k) / 4096.0)], numba=with_numba)
