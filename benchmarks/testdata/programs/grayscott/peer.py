import numpy as np
import peerlib
from peerlib import Array, Work

N, STEPS = 3000, 12
F = np.float32
FEED, KILL = F(0.04), F(0.06)


def with_numba() -> Work:
    from numba import njit, prange

    @njit(parallel=True, cache=True)
    def react(u2: Array, v2: Array, u: Array, v: Array) -> None:
        n = len(u)
        for i in prange(n):
            up, down = (i + n - 1) % n, (i + 1) % n
            for j in range(n):
                left, right = j - 1 if j > 0 else n - 1, j + 1 if j < n - 1 else 0
                a, b = u[i, j], v[i, j]
                abb = a * b * b
                u2[i, j] = a + F(0.16) * (u[up, j] + u[down, j] + u[i, left] + u[i, right] - F(4) * a) - abb + FEED * (F(1) - a)
                v2[i, j] = b + F(0.08) * (v[up, j] + v[down, j] + v[i, left] + v[i, right] - F(4) * b) + abb - (FEED + KILL) * b

    def work(u: Array, v: Array, u2: Array, v2: Array) -> Array:
        for _ in range(STEPS):
            react(u2, v2, u, v)
            u, v, u2, v2 = u2, v2, u, v
        return v

    return work


def with_jax() -> Work:
    import jax
    import jax.numpy as jnp

    def laplacian(a: jax.Array) -> jax.Array:
        return jnp.roll(a, 1, 0) + jnp.roll(a, -1, 0) + jnp.roll(a, 1, 1) + jnp.roll(a, -1, 1) - 4 * a

    def react(_: int, fields: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        a, b = fields
        abb = a * b * b
        return a + 0.16 * laplacian(a) - abb + FEED * (1 - a), b + 0.08 * laplacian(b) + abb - (FEED + KILL) * b

    return jax.jit(lambda u, v, *_: jax.lax.fori_loop(0, STEPS, react, (u, v), unroll=2)[1], donate_argnums=1)


i, j = np.ogrid[:N, :N]
u, v = F(1 - (i * 7 + j * 13) % 101 / 202.0), F((i * 11 + j * 5) % 103 / 412.0)
peerlib.serve([u, v, u, v], numba=with_numba, jax=with_jax)
