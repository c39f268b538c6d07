"""Launches from many kinds of place: places.py numpy|opencl|marks RECORDER PLACE...

Each launch has a size of its own. For each, it prints that size and the stack as Python sees it.
"""

import asyncio
import ctypes
import itertools
import json
import os
import sys
import threading

sizes = itertools.count(2)


def here():
    frame, stack = sys._getframe(1), []
    while frame is not None:
        code = frame.f_code
        function = getattr(code, "co_qualname", code.co_name)
        stack.append([function, code.co_filename, frame.f_lineno])
        frame = frame.f_back
    size = next(sizes)
    os.write(1, (json.dumps({"size": size, "stack": stack}) + "\n").encode())
    return size


# `launch(*work(size))` must call a C function, or a library's, straight from the caller's line.
if sys.argv[1] == "numpy":
    import numpy as np

    launch = np.matmul

    def work(size):
        return np.ones((size, 2)), np.ones((2, size))

elif sys.argv[1] == "opencl":
    import pyopencl as cl

    context = cl.Context([cl.get_platforms()[0].get_devices()[0]])
    queue = cl.CommandQueue(context)
    kernel = cl.Program(context, "kernel void nothing() {}").build().nothing
    launch = cl.enqueue_nd_range_kernel

    def work(size):
        return queue, kernel, (size,), (1,)

else:
    recorder = ctypes.CDLL(sys.argv[2])
    launch = recorder.kerntap_cpu_launch_begin

    def work(size):
        recorder.kerntap_cpu_launch_end(None)
        return b"marked", (ctypes.c_int64 * 8)(size)


def plain():
    for _ in range(30):  # Often enough for the interpreter to specialize the calls.
        launch(*work(here()))
        launch(*work(here()))

    class Layer:
        def __init__(self):
            launch(*work(here()))

        def __call__(self):
            return [launch(*work(here())) for _ in range(2)]

    for _ in range(30):
        Layer()()
    sorted([1, 2], key=lambda _: launch(*work(here())) is None)


def generators():
    def steps():
        launch(*work(here()))
        yield
        launch(*work(here()))
        yield

    def outer():
        yield from steps()

    async def task():
        await asyncio.sleep(0)
        launch(*work(here()))

    running = outer()
    next(running)
    next(running)
    asyncio.run(task())


def threads():
    def in_thread():
        for _ in range(20):
            launch(*work(here()))

    started = [threading.Thread(target=in_thread) for _ in range(3)]
    for thread in started:
        thread.start()
    in_thread()
    for thread in started:
        thread.join()


def executed():
    exec("\n\nlaunch(*work(here()))")
    names = "größe = lambda: launch(*work(here()))\n" + 70_000 * "\n" + "größe()"
    for file in ("/ö.py", "/実験.py", "/🙂.py"):
        exec(compile(names, file, "exec"), globals())


def freed():
    """Each code object is freed before the next is made, so they share a few addresses."""
    for turn in range(300):
        source = turn % 7 * "\n" + "def step():\n" + turn % 5 * "\n" + "  launch(*work(here()))\n"
        names = {"launch": launch, "work": work, "here": here}
        exec(compile(source + "step()", f"/made/{turn % 3}.py", "exec"), names)
        names.clear()


def deep(levels=100):
    return deep(levels - 1) if levels else launch(*work(here()))


def forked():
    global sizes
    for turn in range(2):
        launch(*work(here()))
        if turn == 0 and os.fork() != 0:
            assert os.wait()[1] == 0
            return
        sizes = itertools.count(1000)
    freed()
    os._exit(0)


for place in sys.argv[3:]:
    globals()[place]()
if sys.argv[1] == "opencl":
    queue.finish()
