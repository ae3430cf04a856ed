import numpy as np
import peerlib
from peerlib import Array, Work

NR, NQ, NP, STEPS = 100, 90, 120, 5


def with_numba() -> Work:
    from numba import njit, prange

    @njit(parallel=True, cache=True)
    def contract(out: Array, a: Array, c: Array) -> None:
        for r in prange(len(a)):
            for q in range(a.shape[1]):
                total = out[r, q]
                total[:] = 0
                for s in range(len(c)):
                    factor, row = a[r, q, s], c[s]
                    for p in range(len(row)):
                        total[p] += factor * row[p]

    def work(out: Array, a: Array, c: Array) -> Array:
        for _ in range(STEPS):
            contract(out, a, c)
        return out

    return work


i, j, k = np.ogrid[:NR, :NQ, :NP]
s, p = np.ogrid[:NP, :NP]
peerlib.serve([np.zeros((NR, NQ, NP)), (i * j + k) % 17 / 17, (s * p + s) % 13 / 13], numba=with_numba)
