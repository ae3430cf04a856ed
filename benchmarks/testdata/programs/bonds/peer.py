import numpy as np
import peerlib
from peerlib import Array, Work

N, MONTHS, STEPS = 100_000, 362, 16


def with_numba() -> Work:
    from numba import njit, prange

    @njit(inline="always")
    def discount(curve: Array, years: float) -> float:
        month = int(12 * years)
        return curve[month] + (12 * years - month) * (curve[month + 1] - curve[month])

    @njit(parallel=True, cache=True, fastmath={"reassoc"})
    def price(value: Array, book: Array, curve: Array) -> None:
        for i in prange(len(value)):
            face, rate, maturity = book[i, 0], book[i, 1], book[i, 2]
            total, coupon = face * discount(curve, maturity), face * rate / 2
            for k in range(int(np.ceil(2 * maturity))):
                total += coupon * discount(curve, maturity - 0.5 * k)
            value[i] = total

    def work(value: Array, book: Array, curve: Array) -> Array:
        for _ in range(STEPS):
            price(value, book, curve)
        return value

    return work


i = np.arange(N)
book = np.stack([1000 * (1 + i % 7), (1 + i % 13) / 200, (1 + peerlib.scramble(N) % 10950) / 365], axis=1)
peerlib.serve([np.zeros(N), book, np.exp(-0.003 * np.arange(MONTHS))], numba=with_numba)
