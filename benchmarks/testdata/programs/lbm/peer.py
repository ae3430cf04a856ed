import numpy as np
import peerlib
from peerlib import Array, Work

N, STEPS = 600, 60
F = np.float32
DX, DY = np.array([0, 1, 0, -1, 0, 1, -1, -1, 1]), np.array([0, 0, 1, 0, -1, 1, 1, -1, -1])
WEIGHT = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1]) / 36.0


def with_numba() -> Work:
    from numba import njit, prange

    # A row is streamed first and collided after, so that each inner loop vectorises.
    @njit(parallel=True, cache=True, error_model="numpy")
    def step(dst: Array, src: Array, omega: np.float32) -> None:
        n = src.shape[1]
        for y in prange(n):
            rho, ux, uy = np.zeros(n, F), np.zeros(n, F), np.zeros(n, F)
            for q in range(9):
                f, row, cx, cy = dst[q, y], src[q, (y - DY[q] + n) % n], F(DX[q]), F(DY[q])
                inner, shifted = f[1:], row[1 - DX[q] :]
                for x in range(n - 2):
                    inner[x] = shifted[x]
                f[0], f[n - 1] = row[-DX[q] % n], row[(n - 1 - DX[q]) % n]
                for x in range(n):
                    rho[x] += f[x]
                    ux[x] += cx * f[x]
                    uy[x] += cy * f[x]
            for x in range(n):
                ux[x] /= rho[x]
                uy[x] /= rho[x]
            for q in range(9):
                f, cx, cy, weight = dst[q, y], F(DX[q]), F(DY[q]), F(WEIGHT[q])
                for x in range(n):
                    cu = cx * ux[x] + cy * uy[x]
                    equilibrium = weight * rho[x] * (F(1) + F(3) * cu + F(4.5) * cu * cu - F(1.5) * (ux[x] * ux[x] + uy[x] * uy[x]))
                    f[x] += omega * (equilibrium - f[x])

    def work(f: Array, g: Array) -> Array:
        for _ in range(STEPS):
            step(g, f, F(1.2))
            f, g = g, f
        return f

    return work


q, y, x = np.ogrid[:9, :N, :N]
f = F(WEIGHT[q] * (1 + (q * 29 + y * 7 + x * 13) % 101 / 1010.0))
peerlib.serve([f, f], numba=with_numba)
