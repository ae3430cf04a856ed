import numpy as np
import peerlib
from peerlib import Array, Work

GROUPS, SIZE, STEPS = 60_000, 32, 120
F = np.float32


def with_numba() -> Work:
    from numba import njit, prange

    @njit(parallel=True, cache=True, error_model="numpy", fastmath={"nnan", "nsz"})
    def encode(scales: Array, codes: Array, weights: Array) -> None:
        groups, size = weights.shape
        for g in prange(groups):
            largest = F(0)
            for k in range(size):
                largest = max(largest, abs(weights[g, k]))
            scale = largest / F(127) if largest > 0 else F(1)
            scales[g] = scale
            for k in range(size):
                codes[g, k] = np.int32(np.rint(weights[g, k] / scale))

    def work(scales: Array, codes: Array, weights: Array) -> Array:
        for _ in range(STEPS):
            encode(scales, codes, weights)
        return codes

    return work


weights = F((peerlib.scramble(GROUPS, SIZE) - 500000) * (np.arange(GROUPS) % 11)[:, None] / 4194304)
peerlib.serve([np.zeros(GROUPS, F), np.zeros((GROUPS, SIZE), np.int8), weights], numba=with_numba)
