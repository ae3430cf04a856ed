import numpy as np
import peerlib
from peerlib import Array, Work

DAYS, ASSETS, STEPS = 2520, 1000, 200
F = np.float32


def with_numba() -> Work:
    from numba import get_num_threads, njit, prange

    @njit(parallel=True, cache=True, error_model="numpy")
    def max_drawdown(worst: Array, returns: Array, parts: int) -> None:
        days, assets = returns.shape
        for part in prange(parts):
            lo, hi = part * assets // parts, (part + 1) * assets // parts
            wealth, peak, deepest = np.ones(hi - lo, F), np.ones(hi - lo, F), np.zeros(hi - lo, F)
            for day in range(days):
                today = returns[day, lo:hi]
                for j in range(len(today)):
                    w = wealth[j] * (F(1) + today[j])
                    p = max(peak[j], w)
                    wealth[j], peak[j], deepest[j] = w, p, max(deepest[j], F(1) - w / p)
            worst[lo:hi] = deepest

    def work(worst: Array, returns: Array) -> Array:
        for _ in range(STEPS):
            max_drawdown(worst, returns, get_num_threads())
        return worst

    return work


peerlib.serve([np.zeros(ASSETS, F), F((peerlib.scramble(DAYS, ASSETS) % 401 - 197) / 10000)], numba=with_numba)
