"""What every peer.py shares.

`peer.py numba|jax` warms up, prints "ready", and then answers each line of its input with the milliseconds
of one run on fresh inputs. A line that is not empty names a file for the output.
"""

import os
import sys
import time
from collections.abc import Callable

import numpy as np

Array = np.ndarray
Work = Callable[..., Array]

now = time.process_time if os.environ.get("PEER_CLOCK") == "cpu" else time.perf_counter


def scramble(*shape: int) -> Array:
    e = np.arange(np.prod(shape), dtype=np.int64)
    return (e * e % 1000003 * 7919 % 1000003).reshape(shape)


def noise(*shape: int) -> Array:
    return scramble(*shape) / 1000003.0


def serve(inputs: list[Array], **builders: Callable[[], Work]) -> None:
    """Each builder returns a function of the inputs that does the timed work and returns the output."""
    kind = sys.argv[1]
    place = np.copy
    if kind == "jax":
        import jax

        jax.config.update("jax_enable_x64", True)
        place = lambda a: jax.numpy.array(a).block_until_ready()
    work = builders[kind]()

    def once() -> tuple[float, Array]:
        arguments = [place(a) for a in inputs]
        start = now()
        out = np.asarray(work(*arguments))
        return (now() - start) * 1e3, out

    once()
    print("ready", flush=True)
    for line in sys.stdin:
        ms, out = once()
        if line.strip():
            out.tofile(line.strip())
        print(ms, flush=True)
