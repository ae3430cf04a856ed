import numpy as np
import peerlib
from peerlib import Array, Work

S, STEPS = 24, 2
N = 8 * S**3
F = np.float32


def with_numba() -> Work:
    from numba import njit, prange

    @njit(parallel=True, cache=True)
    def smooth(density: Array, pos: Array, first: Array, side: int) -> None:
        for i in prange(len(pos)):
            px, py, pz = pos[i, 0], pos[i, 1], pos[i, 2]
            cx, cy, cz = int(px), int(py), int(pz)
            total = F(0)
            for z in range(max(cz - 1, 0), min(cz + 2, side)):
                for y in range(max(cy - 1, 0), min(cy + 2, side)):
                    for x in range(max(cx - 1, 0), min(cx + 2, side)):
                        cell = (z * side + y) * side + x
                        for j in range(first[cell], first[cell + 1]):
                            dx, dy, dz = px - pos[j, 0], py - pos[j, 1], pz - pos[j, 2]
                            gap = F(1) - (dx * dx + dy * dy + dz * dz)
                            if gap > 0:
                                total += gap * gap * gap
            density[i] = F(315 / (64 * np.pi)) * total

    def work(density: Array, pos: Array, first: Array) -> Array:
        for _ in range(STEPS):
            smooth(density, pos, first, S)
        return density

    return work


c = np.arange(S**3 + 1)
first = np.int32(np.minimum(8 * c + c * c % 1009 % 8, N))
cell = np.repeat(c[:-1], np.diff(first))
pos = F(np.column_stack([cell % S, cell // S % S, cell // S // S]) + peerlib.scramble(N, 3) % 1024 / 1024.0)
peerlib.serve([np.zeros(N, F), pos, first], numba=with_numba)
