"""The names and types of OpenCL's parameters, which the tap reads from the program's source."""

import shutil
import sys

import pytest
from launches import column

# It runs `k` from a program that is made in the way that its first argument names, and prints all
# that it can learn of that program.
PROGRAM = """
import hashlib, os, pathlib, sys, warnings
import numpy, pyopencl as cl, pyopencl.characterize
warnings.simplefilter("ignore")
wanted = os.environ.get("TEST_OPENCL_PLATFORM", "Portable")
context = cl.Context(next(p for p in cl.get_platforms() if wanted in p.name).get_devices()[:1])
(device,) = context.devices
header = '''
#if PRECISION == 64 && defined(cl_khr_fp64)
typedef double real;
#else
typedef float real;
#endif
#define INPUT(name) global const real* restrict name
'''
source = '''
#include "types.h"
kernel void idle(void) {}
kernel void k(INPUT(x), const real a, unsigned n, local int* scratch) {}
'''
options = ["-DPRECISION=64", *sys.argv[2:]]
if sys.argv[1] == "linked":
    part = cl.Program(context, source)
    part.compile(options, headers=[("types.h", cl.Program(context, header))])
    program = cl.link_program(context, [part])
else:
    pathlib.Path("include").mkdir(exist_ok=True)
    pathlib.Path("include/types.h").write_text(header)
    options += ["-I", "include"]
    if sys.argv[1] == "binary":
        saved = pathlib.Path("saved.bin")
        if not saved.exists():
            built = cl.Program(context, source).build(options, cache_dir=False)
            saved.write_bytes(built.binaries[0])
        program = cl.Program(context, [device], [saved.read_bytes()]).build(["-w"])
    elif sys.argv[1] == "cached":
        # Newer releases leave the caching to some drivers.
        pyopencl.characterize.has_src_build_cache = lambda device: False
        program = cl.Program(context, source).build(options, cache_dir="cache")
    else:
        program = cl.Program(context, source).build(options, cache_dir=False)
kernel = cl.Kernel(program, "k")
queue = cl.CommandQueue(context)
kernel(queue, (1,), None, None, numpy.float64(0.5), numpy.uint32(2**31), cl.LocalMemory(8)).wait()
print(program.get_build_info(device, cl.program_build_info.OPTIONS))
print(program.get_build_info(device, cl.program_build_info.LOG))
print(hashlib.sha256(program.get_info(cl.program_info.BINARIES)[0]).hexdigest())
try:
    print(kernel.get_arg_info(1, cl.kernel_arg_info.TYPE_NAME))
except cl.Error as error:
    print(error.code)
"""

EXPECTED = [
    ("x", "double*", "0x0"),
    ("a", "double", 0.5),
    ("n", "uint", 2**31),
    ("scratch", "int*", "local[8]"),
]


@pytest.fixture
def program(kerntap, platform):
    pytest.importorskip("pyopencl")
    kerntap.program("opencl_api")
    kerntap.environment["XDG_CACHE_HOME"] = str(kerntap.folder / "home")
    return sys.executable, "-c", PROGRAM


def arguments(kerntap):
    (launch,) = kerntap.kernels()
    return column(launch["args"], "name", "type", "value")


@pytest.mark.parametrize("made", ["source", "cached"])
def test_program_that_ran_untraced_before_has_names_and_notices_nothing(kerntap, program, made):
    kerntap.execute(*program, made)
    untraced = kerntap.execute(*program, made).stdout
    assert untraced.endswith("\n-19\n")  # CL_KERNEL_ARG_INFO_NOT_AVAILABLE
    assert kerntap.run(*program, made).stdout == untraced
    assert arguments(kerntap) == EXPECTED
    (build,) = kerntap.log("--builds")
    assert bool(build["source"]) == (made == "source")


def test_linked_program_has_the_names_of_its_parts(kerntap, program):
    kerntap.run(*program, "linked")
    assert arguments(kerntap) == EXPECTED


def test_binary_keeps_the_names_of_the_source_that_a_traced_run_built(kerntap, program):
    for _ in range(2):
        kerntap.run(*program, "binary")
        assert arguments(kerntap) == EXPECTED
    shutil.rmtree(kerntap.folder / "home/kerntap")
    kerntap.run(*program, "binary")
    assert arguments(kerntap)[2] == (None, None, "bytes:00 00 00 80")
    assert "--opencl-arg-info" in kerntap("log").stderr


def test_typedef_that_the_driver_names_is_resolved(kerntap, program, platform):
    if platform == "nvidia":
        pytest.skip("with the option, NVIDIA's driver refuses a kernel that has no parameters")
    assert kerntap.run(*program, "source", "-cl-kernel-arg-info").stdout.endswith("\nreal\n")
    assert arguments(kerntap) == EXPECTED
