import numpy as np
import peerlib
from peerlib import Array, Work

H, W, STEPS = 2000, 3000, 6
TABLE = np.uint8(np.round(255 * (np.arange(256) / 255) ** (1 / 2.2)))


def with_numba() -> Work:
    from numba import njit, prange

    @njit(parallel=True, cache=True)
    def correct(dst: Array, src: Array, gain: Array) -> None:
        for y in prange(src.shape[0]):
            for x in range(src.shape[1]):
                for c in range(3):
                    dst[y, x, c] = TABLE[min(src[y, x, c] * gain[c] // 256, 255)]

    def work(dst: Array, src: Array, gain: Array) -> Array:
        for _ in range(STEPS):
            correct(dst, src, gain)
        return dst

    return work


y, x, c = np.ogrid[:H, :W, :3]
src = np.uint8((y * y // 64 + x * x // 32 + y * x // 128) % 256) + np.uint8(c * 85)
peerlib.serve([src, src, np.int32([300, 260, 220])], numba=with_numba)
