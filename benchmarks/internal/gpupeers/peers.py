"""Six apps as array expressions, which CuPy and NumPy both run. python.go starts this.

Arguments: the module, a job in JSON, and a folder with NAME.bin for each array.
The outputs replace their files, and the times are printed in JSON.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Array = Any  # of either module
Arrays = dict[str, Array]
Params = dict[str, float]

xp: Any = importlib.import_module(sys.argv[1])


def stream(params: Params, a: Array) -> Arrays:
    for _ in range(int(params["steps"])):
        c = a.copy()
        b = params["scalar"] * c
        c = a + b
        a = b + params["scalar"] * c
    return {"a": a, "b": b, "c": c}


def heat(params: Params, u: Array, v: Array) -> Arrays:
    for _ in range(int(params["steps"])):
        v[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        u, v = v, u
    return {"u": u}


def cg(params: Params, b: Array) -> Arrays:
    x, r, p = xp.zeros_like(b), b.copy(), b.copy()
    rr = (r * r).sum()
    for _ in range(int(params["steps"])):
        q = (4 + params["shift"]) * p
        q[1:] -= p[:-1]
        q[:-1] -= p[1:]
        q[:, 1:] -= p[:, :-1]
        q[:, :-1] -= p[:, 1:]
        alpha = rr / (p * q).sum()
        x += alpha * p
        r -= alpha * q
        rr, last = (r * r).sum(), rr
        p = r + rr / last * p
        if float(rr) ** 0.5 <= params["tolerance"] * params["n"]:
            break
    return {"x": x}


def nbody(params: Params, mass: Array, x: Array, y: Array, z: Array, vx: Array, vy: Array, vz: Array) -> Arrays:
    rows = 1024  # of the matrix of pairs at a time, so that it fits a small card
    for _ in range(int(params["steps"])):
        for first in range(0, len(x), rows):
            some = slice(first, first + rows)
            dx, dy, dz = x - x[some, None], y - y[some, None], z - z[some, None]
            squared = dx * dx + dy * dy + dz * dz + params["softening"] ** 2
            pull = mass / (squared * xp.sqrt(squared))
            for v, d in (vx, dx), (vy, dy), (vz, dz):
                v[some] += params["dt"] * (pull * d).sum(axis=1)
        x, y, z = x + params["dt"] * vx, y + params["dt"] * vy, z + params["dt"] * vz
    return {"x": x, "y": y, "z": z, "vx": vx, "vy": vy, "vz": vz}


def normal_cdf(x: Array) -> Array:
    t = 1 / (1 + 0.2316419 * abs(x))
    series = t * (0.319381530 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))))
    tail = 0.3989422804014327 * xp.exp(-0.5 * x * x) * series
    return xp.where(x > 0, 1 - tail, tail)


def blackscholes(params: Params, spot: Array, strike: Array, years: Array) -> Arrays:
    rate, volatility = params["rate"], params["volatility"]
    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    n1, n2, discounted = normal_cdf(d1), normal_cdf(d1 - spread), strike * xp.exp(-rate * years)
    return {"call": spot * n1 - discounted * n2, "put": discounted * (1 - n2) - spot * (1 - n1)}


def cholesky(params: Params, a: Array) -> Arrays:
    return {"A": xp.linalg.cholesky(a) + xp.triu(a, 1)}  # the app keeps the upper triangle


APPS: dict[str, tuple[Callable[..., Arrays], list[str]]] = {
    "stream": (stream, ["a"]),
    "heat": (heat, ["u", "v"]),
    "cg": (cg, ["b"]),
    "nbody": (nbody, ["mass", "x", "y", "z", "vx", "vy", "vz"]),
    "blackscholes": (blackscholes, ["spot", "strike", "years"]),
    "cholesky": (cholesky, ["A"]),
}


def now() -> float:
    """Returns the time once the card is idle."""
    if xp is not np:
        xp.cuda.Device().synchronize()
    return time.perf_counter()


def main() -> None:
    job, folder = json.loads(sys.argv[2]), Path(sys.argv[3])
    app, names = APPS[job["app"]]
    kinds = job["arrays"]
    inputs = [np.fromfile(folder / f"{name}.bin", kinds[name]["type"]).reshape(kinds[name]["shape"]) for name in names]
    whole, kernels = [], []
    for _ in range(1 + job["runs"]):
        start = now()
        on_card = [xp.array(a) for a in inputs]
        uploaded = now()
        results = app(job["params"], *on_card)
        computed = now()
        outputs = {name: a if xp is np else xp.asnumpy(a) for name, a in results.items()}
        whole.append(now() - start)
        kernels.append(computed - uploaded)
    for name, a in outputs.items():
        a.tofile(folder / f"{name}.bin")
    json.dump({"whole": whole[1:], "kernels": kernels[1:]}, sys.stdout)


main()
