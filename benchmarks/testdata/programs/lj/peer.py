import numpy as np
import peerlib
from peerlib import Array, Work

S, STEPS = 32, 12
N = S**3


def with_numba() -> Work:
    from numba import njit, prange

    @njit(parallel=True, cache=True, fastmath={"reassoc", "contract"})
    def forces(force: Array, pos: Array, near: Array, cutoff2: float) -> None:
        for i in prange(len(pos)):
            x, y, z = pos[i, 0], pos[i, 1], pos[i, 2]
            fx = fy = fz = 0.0
            for k in range(near.shape[1]):
                j = near[i, k]
                dx, dy, dz = x - pos[j, 0], y - pos[j, 1], z - pos[j, 2]
                r2 = dx * dx + dy * dy + dz * dz
                if r2 < cutoff2:
                    s2 = 1 / r2
                    s6 = s2 * s2 * s2
                    w = 48 * s6 * (s6 - 0.5) * s2
                    fx += w * dx
                    fy += w * dy
                    fz += w * dz
            force[i, 0], force[i, 1], force[i, 2] = fx, fy, fz

    def work(force: Array, pos: Array, near: Array) -> Array:
        for _ in range(STEPS):
            forces(force, pos, near, 2.5 * 2.5)
        return force

    return work


i, k = np.ogrid[:N, :124]
o = k + (k >= 62)
x, y, z = i % S, i // S % S, i // S // S
near = (x + o % 5 - 2) % S + S * ((y + o // 5 % 5 - 2) % S) + S * S * ((z + o // 25 - 2) % S)
pos = 1.1 * np.hstack([x, y, z]) + 0.2 * peerlib.noise(N, 3)
peerlib.serve([pos, pos, np.uint32(near)], numba=with_numba)
