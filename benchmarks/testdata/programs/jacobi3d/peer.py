import numpy as np
import peerlib
from peerlib import Array, Work

N, STEPS = 256, 16


def with_numba() -> Work:
    from numba import njit, prange

    @njit(parallel=True, cache=True)
    def relax(dst: Array, src: Array) -> None:
        n = len(src)
        for i in prange(1, n - 1):
            for j in range(1, n - 1):
                for k in range(1, n - 1):
                    around = src[i - 1, j, k] + src[i + 1, j, k] + src[i, j - 1, k] + src[i, j + 1, k] + src[i, j, k - 1] + src[i, j, k + 1]
                    dst[i, j, k] = 0.4 * src[i, j, k] + 0.1 * around

    def work(u: Array, v: Array) -> Array:
        for _ in range(STEPS):
            relax(v, u)
            u, v = v, u
        return u

    return work


def with_jax() -> Work:
    import jax

    def relax(_: int, u: jax.Array) -> jax.Array:
        m = slice(1, -1)
        around = u[:-2, m, m] + u[2:, m, m] + u[m, :-2, m] + u[m, 2:, m] + u[m, m, :-2] + u[m, m, 2:]
        return u.at[m, m, m].set(0.4 * u[m, m, m] + 0.1 * around)

    return jax.jit(lambda u, v: jax.lax.fori_loop(0, STEPS, relax, u), donate_argnums=0)


i, j, k = np.ogrid[:N, :N, :N]
u = (i * 7 + j * 13 + k * 29) % 101 / 101.0
peerlib.serve([u, u], numba=with_numba, jax=with_jax)
