import numpy as np
import peerlib
from peerlib import Array, Work

H, W, REACH, STEPS = 720, 1280, 7, 18
BLOCK = 16


def with_numba() -> Work:
    from numba import njit, prange

    # Numba is faster with unsigned indices, and with a width that is not a constant.
    @njit(cache=True)
    def difference(a: Array, b: Array, ay: int, ax: int, by: int, bx: int, width: int) -> int:
        total = np.int32(0)
        for y in range(BLOCK):
            for x in range(width):
                p, q = a[np.uint64(ay + y), np.uint64(ax + x)], b[np.uint64(by + y), np.uint64(bx + x)]
                total = np.int32(total + np.uint8(max(p, q) - min(p, q)))
        return total

    @njit(parallel=True, cache=True)
    def match(vectors: Array, frame: Array, before: Array, reach: int) -> None:
        h, w = frame.shape
        for i in prange(h // BLOCK):
            for j in range(w // BLOCK):
                top, left, lowest = i * BLOCK, j * BLOCK, 1 << 30
                for y in range(max(top - reach, 0), min(top + reach, h - BLOCK) + 1):
                    for x in range(max(left - reach, 0), min(left + reach, w - BLOCK) + 1):
                        cost = difference(frame, before, top, left, y, x, w // vectors.shape[1])
                        if cost < lowest:
                            vectors[i, j, 0], vectors[i, j, 1], lowest = y - top, x - left, cost

    def work(vectors: Array, frame: Array, before: Array) -> Array:
        for _ in range(STEPS):
            match(vectors, frame, before, REACH)
        return vectors

    return work


i, j = np.ogrid[:H, :W]
scene = peerlib.scramble(2 * H * W) % 250
frame = np.uint8(scene[(i + j // 200) * W + j + i // 100] + (i + j) % 5)
peerlib.serve([np.zeros((H // BLOCK, W // BLOCK, 2), np.int32), frame, np.uint8(scene[i * W + j])], numba=with_numba)
