"""Smooths a signal on OpenCL, with a fault on request: smooth.py [crash|wrong|slow]

It saves what each work-item should read as window.npy, for `kerntap dump --against`.
"""

import sys

import numpy as np
import pyopencl as cl

SOURCE = """
#include <kerntap/dump.cl>

kernel void smooth(global const float* in, global float* out, long shift, int repeats
                   KERNTAP_DUMP_ARG) {
  const size_t at = get_global_id(0);
  float window[3] = {in[at + shift], in[at + shift + 1], in[at + shift + 2]};
#ifdef WRONG
  if (get_local_id(0) == get_local_size(0) - 1) window[2] = 0;  // As if a tile had no halo.
#endif
#ifdef DUMPS
  kerntap_dump_fragment("window", float, window, 3);
#endif
  float sum = 0;
  for (int turn = 0; turn < repeats; ++turn) sum = 0.5f * sum + window[turn % 3];
  out[at] = sum;
}
"""
ITEMS, GROUP, STEPS = 4096, 64, 20


def main() -> None:
    fault = sys.argv[1] if len(sys.argv) > 1 else ""
    signal = np.sin(np.arange(ITEMS + 2, dtype=np.float32))
    np.save("window.npy", np.lib.stride_tricks.sliding_window_view(signal, 3))

    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    options = ["-cl-kernel-arg-info", *(["-DWRONG", "-DDUMPS"] if fault == "wrong" else [])]
    smooth = cl.Program(context, SOURCE).build(options, cache_dir=False).smooth
    source = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=signal)
    result = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, signal.nbytes)
    for step in range(1 if fault == "wrong" else STEPS):
        shift = np.int64(1 << 44 if fault == "crash" and step == 7 else 0)
        repeats = np.int32(9000 if fault == "slow" else 90)
        smooth(queue, (ITEMS,), (GROUP,), source, result, shift, repeats)
    queue.finish()


if __name__ == "__main__":
    main()
