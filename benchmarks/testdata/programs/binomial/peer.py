import numpy as np
import peerlib
from peerlib import Array, Work

N, LEVELS = 12_000, 256


def with_numba() -> Work:
    from numba import njit, prange

    @njit(parallel=True, cache=True)
    def american_put(price: Array, spot: Array, strike: Array, years: Array, rate: float, volatility: float) -> None:
        for i in prange(len(price)):
            dt, k = years[i] / LEVELS, strike[i]
            move = volatility * np.sqrt(dt)
            up, growth = np.exp(move), np.exp(rate * dt)
            p = (growth - 1 / up) / (up - 1 / up)
            p_up, p_down = p / growth, (1 - p) / growth
            stock, value = np.empty(LEVELS + 1), np.empty(LEVELS + 1)
            for j in range(LEVELS + 1):
                stock[j] = spot[i] * np.exp(move * (2 * j - LEVELS))
                value[j] = max(k - stock[j], 0.0)
            for level in range(LEVELS - 1, -1, -1):
                for j in range(level + 1):
                    stock[j] *= up
                    value[j] = max(p_up * value[j + 1] + p_down * value[j], k - stock[j])
            price[i] = value[0]

    def work(price: Array, spot: Array, strike: Array, years: Array) -> Array:
        american_put(price, spot, strike, years, 0.04, 0.3)
        return price

    return work


i = np.arange(N)
peerlib.serve([np.zeros(N), 80 + i % 101 * 0.4, 90 + i % 103 * 0.2, 0.25 + i % 8 * 0.25], numba=with_numba)
