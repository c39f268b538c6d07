"""Makes many tiny BLAS calls from a Python stack of 30 frames: python_stack.py plain|through-c

With "through-c", each frame is called from C, as PyTorch's modules are. From Python 3.12 on, that
adds a frame of the interpreter's own for each.
"""

import json
import sys
import time

import numpy as np

CALLS = 200_000


def multiply() -> float:
    batch = np.ones((CALLS, 2, 2))
    result = batch @ batch
    begin_ns = time.thread_time_ns()
    np.matmul(batch, batch, out=result)
    return (time.thread_time_ns() - begin_ns) / CALLS


def descend(frames: int) -> float:
    if frames == 1:
        return multiply()
    return descend(frames - 1) if sys.argv[1] == "plain" else next(map(descend, [frames - 1]))


print(json.dumps({"ns_per_launch": descend(28)}))
