import numpy as np
import peerlib
from peerlib import Array, Work

H, W, STEPS = 900, 1100, 200
F = np.float32


def with_numba() -> Work:
    from numba import njit, prange

    @njit(parallel=True, cache=True)
    def advance(old: Array, u: Array, courant2: Array) -> None:
        h, w = u.shape
        for y in prange(1, h - 1):
            for x in range(1, w - 1):
                laplacian = u[y, x - 1] + u[y, x + 1] + u[y - 1, x] + u[y + 1, x] - F(4) * u[y, x]
                old[y, x] = F(2) * u[y, x] - old[y, x] + courant2[y, x] * laplacian

    def work(u: Array, old: Array, courant2: Array) -> Array:
        for _ in range(STEPS):
            advance(old, u, courant2)
            u, old = old, u
        return u

    return work


y, x = np.mgrid[:H, :W]
u = F((y * 7 + x * 13) % 101 / 101.0)
peerlib.serve([u, u, F(0.1 + y // 100 * 0.02)], numba=with_numba)
