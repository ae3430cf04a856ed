import numpy as np
import peerlib
from peerlib import Array, Work

H, W, STEPS = 1080, 1920, 60
F = np.float32
COSINES = F(np.cos(np.outer(2 * np.arange(8) + 1, np.arange(8)) * np.pi / 16) / 2)
COSINES[:, 0] = np.sqrt(0.125)


def with_numba() -> Work:
    from numba import njit, prange

    @njit(parallel=True, cache=True)
    def transform(spectrum: Array, picture: Array) -> None:
        h, w = picture.shape
        for i in prange(h // 8):
            rows = np.empty((8, 8), F)
            for j in range(w // 8):
                for y in range(8):
                    for v in range(8):
                        total = F(0)
                        for x in range(8):
                            total += COSINES[x, v] * (F(picture[8 * i + y, 8 * j + x]) - F(128))
                        rows[y, v] = total
                for u in range(8):
                    for v in range(8):
                        total = F(0)
                        for y in range(8):
                            total += COSINES[y, u] * rows[y, v]
                        spectrum[8 * i + u, 8 * j + v] = total

    def work(spectrum: Array, picture: Array) -> Array:
        for _ in range(STEPS):
            transform(spectrum, picture)
        return spectrum

    return work


peerlib.serve([np.zeros((H, W), F), np.uint8(peerlib.scramble(H, W) % 256)], numba=with_numba)
