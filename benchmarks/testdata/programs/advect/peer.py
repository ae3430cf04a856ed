import numpy as np
import peerlib
from peerlib import Array, Work

N, STEPS = 96, 100
F = np.float32


def with_numba() -> Work:
    from numba import njit, prange

    @njit(inline="always")
    def upwind(speed: float, before: float, here: float, after: float) -> float:
        return speed * (here - before if speed > 0 else after - here)

    @njit(cache=True)
    def carry_row(out: Array, q: Array, u: Array, v: Array, w: Array, i: int, j: int) -> None:
        n, row = len(q), q[i, j]
        a, b, c, d = q[(i + n - 1) % n, j], q[(i + 1) % n, j], q[i, (j + n - 1) % n], q[i, (j + 1) % n]

        def cell(km: int, k: int, kp: int) -> float:
            here = row[k]
            return here - (upwind(u[k], a[k], here, b[k]) + upwind(v[k], c[k], here, d[k]) + upwind(w[k], row[km], here, row[kp]))

        out[0] = cell(n - 1, 0, 1)
        for k in range(n - 2):
            out[k + 1] = cell(k, k + 1, k + 2)
        out[n - 1] = cell(n - 2, n - 1, 0)

    @njit(parallel=True, cache=True)
    def carry(after: Array, q: Array, u: Array, v: Array, w: Array) -> None:
        for i in prange(len(q)):
            for j in range(len(q)):
                carry_row(after[i, j], q, u[i, j], v[i, j], w[i, j], i, j)

    def work(tracer: Array, after: Array, u: Array, v: Array, w: Array) -> Array:
        for _ in range(STEPS):
            carry(after, tracer, u, v, w)
            tracer, after = after, tracer
        return tracer

    return work


i, j, k = np.indices((N, N, N))
tracer = F((i // 8 + j // 12 + k // 16) % 5)
winds = [F(((j + k) % 41 - 20) / 80), F(((i + k) % 37 - 18) / 80), F(((i + j) % 31 - 15) / 80)]
peerlib.serve([tracer, tracer, *winds], numba=with_numba)
