import numpy as np
import peerlib
from peerlib import Array, Work

N, DEPTH, STEPS = 700, 500, 6


def with_numba() -> Work:
    from numba import njit, prange

    @njit(parallel=True, cache=True, fastmath={"reassoc", "contract"})
    def update(c: Array, a: Array, alpha: float, beta: float) -> None:
        n = len(c)
        for turn in prange(n):
            i = int(turn // 2 if turn % 2 else n - 1 - turn // 2)  # short and long rows alternate, which balances the threads
            for j in range(i + 1):
                total = 0.0
                for k in range(a.shape[1]):
                    total += a[i, k] * a[j, k]
                c[i, j] = alpha * total + beta * c[i, j]

    def work(c: Array, a: Array) -> Array:
        for _ in range(STEPS):
            update(c, a, 1.5, 1.2)
        return c

    return work


i, j = np.ogrid[:N, :N]
peerlib.serve([(i * 11 + j * 5) % 103 / 103.0, (i * 7 + j[:, :DEPTH] * 13) % 101 / 101.0], numba=with_numba)
