import numpy as np
import peerlib
from peerlib import Array, Work

N, DIMS, CLUSTERS, STEPS = 100_000, 16, 40, 4


def with_numba() -> Work:
    from numba import njit, prange

    @njit(parallel=True, cache=True, fastmath={"reassoc", "contract"})
    def assign(label: Array, points: Array, centres: Array) -> None:
        for i in prange(len(points)):
            best, nearest = np.float32(np.inf), 0
            for c in range(len(centres)):
                total = np.float32(0)
                for d in range(points.shape[1]):
                    total += (points[i, d] - centres[c, d]) * (points[i, d] - centres[c, d])
                if total < best:
                    best, nearest = total, c
            label[i] = nearest

    def work(label: Array, points: Array, centres: Array) -> Array:
        for _ in range(STEPS):
            assign(label, points, centres)
        return label

    return work


c, d = np.ogrid[:CLUSTERS, :DIMS]
points, centres = np.float32(peerlib.scramble(N, DIMS) % 256 / 64.0), np.float32((c * c * 37 + d * d * 11 + c * d * 53) % 256 / 64.0)
peerlib.serve([np.zeros(N, np.int32), points, centres], numba=with_numba)
