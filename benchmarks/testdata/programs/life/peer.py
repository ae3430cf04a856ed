import numpy as np
import peerlib
from peerlib import Array, Work

N, STEPS = 2000, 100


def with_numba() -> Work:
    from numba import njit, prange

    @njit(inline="always")
    def rule(a: Array, b: Array, c: Array, left: int, j: int, right: int) -> bool:
        neighbours = np.uint8(a[left] + a[j] + a[right] + b[left] + b[right] + c[left] + c[j] + c[right])
        return (neighbours == 3) | ((neighbours == 2) & (b[j] == 1))

    @njit(parallel=True, cache=True)
    def evolve(after: Array, board: Array) -> None:
        n = len(board)
        for i in prange(n):
            a, b, c = board[(i + n - 1) % n], board[i], board[(i + 1) % n]
            after[i, 0] = rule(a, b, c, n - 1, 0, 1)
            for j in range(n - 2):
                after[i, j + 1] = rule(a, b, c, j, j + 1, j + 2)
            after[i, n - 1] = rule(a, b, c, n - 2, n - 1, 0)

    def work(board: Array, after: Array) -> Array:
        for _ in range(STEPS):
            evolve(after, board)
            board, after = after, board
        return board

    return work


board = np.uint8(peerlib.scramble(N, N) % 3 == 0)
peerlib.serve([board, board], numba=with_numba)
