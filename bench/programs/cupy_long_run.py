"""Makes COUNT launches, of which nine tenths are nodes of a graph, and then one that faults.

After each tenth of them it prints its resident memory, and the size of the trace.
"""

import os
import sys
from pathlib import Path

import cupy
import numpy

NODES, DIRECT = 900, 100
SOURCE = 'extern "C" __global__ void touch(long tag, long at, float* x) { x[at] += 1; }'


def print_sizes() -> None:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    files = Path(os.environ["KERNTAP_TRACE"]).iterdir()
    print(pages * os.sysconf("SC_PAGESIZE"), sum(file.stat().st_size for file in files), flush=True)


def main() -> None:
    touch = cupy.RawKernel(SOURCE, "touch")
    one, x = (1,), cupy.empty(1, numpy.float32)
    rounds = int(sys.argv[1]) // (NODES + DIRECT)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        touch.compile()
        stream.begin_capture()
        for tag in range(NODES):
            touch(one, one, (tag, 0, x))
        graph = stream.end_capture()
        for done in range(1, rounds + 1):
            graph.launch()
            for tag in range(done * DIRECT, (done + 1) * DIRECT):
                touch(one, one, (tag, 0, x))
            if done % (rounds // 10) == 0:
                print_sizes()
        for tag in range(-500, 0):
            touch(one, one, (tag, 1 << 40 if tag == -345 else 0, x))
        stream.synchronize()


if __name__ == "__main__":
    main()
