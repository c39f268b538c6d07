"""Compiles CUDA source with the toolkit's NVRTC, which needs no GPU."""

import ctypes

from blas_libraries import installed
from conftest import TOOLKIT_LIBRARIES


def nvrtc_compile(source, wanted, *options):
    """Gives what is `wanted`, "PTX" or "CUBIN", and the log. The source must compile."""
    nvrtc = ctypes.CDLL(str(installed(TOOLKIT_LIBRARIES, "libnvrtc.so.1?")))
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"k.cu", 0, None, None)
    words = (ctypes.c_char_p * len(options))(*map(str.encode, options))
    status = nvrtc.nvrtcCompileProgram(program, len(words), words)

    def result(name):
        nvrtc[f"nvrtcGet{name}Size"](program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        nvrtc[f"nvrtcGet{name}"](program, buffer)
        return buffer

    log = result("ProgramLog").value.decode()
    assert status == 0, log
    return result(wanted).raw, log
