"""Programs that were not written for these tests, and unusual ways to load or build one."""

import os
import shutil
import subprocess
import sys

import pytest
from blas_libraries import SYSTEM, installed
from launches import all_timed, column, values

POCL = "libpocl.so.2"

REOPENS = """
import _ctypes, ctypes as c
for _ in range(2):
    cl, platform, device = c.CDLL("libOpenCL.so.1"), c.c_void_p(), c.c_void_p()
    cl.clGetPlatformIDs(1, c.byref(platform), None)
    cl.clGetDeviceIDs(platform, c.c_ulong(0xFFFFFFFF), 1, c.byref(device), None)
    cl.clCreateContext.restype = cl.clCreateCommandQueue.restype = c.c_void_p
    context = c.c_void_p(cl.clCreateContext(None, 1, c.byref(device), None, None, None))
    print(cl.clFinish(c.c_void_p(cl.clCreateCommandQueue(context, device, c.c_ulong(0), None))))
    _ctypes.dlclose(cl._handle)
"""

PYOPENCL = """
import numpy, pyopencl as cl, pyopencl.array
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
x = cl.array.to_device(queue, numpy.arange(64, dtype=numpy.float32))
source = "kernel void scale(global float* x, float a) { x[get_global_id(0)] *= a; }"
program = cl.Program(context, source).build()
for _ in range(3):
    program.scale(queue, (64,), None, x.data, numpy.float32(2))
print(x.get().sum(), queue.properties)
"""


@pytest.fixture
def lives(kerntap):
    return kerntap.program("opencl_lives")


@pytest.mark.usefixtures("lives")
def test_clpeak_launches_20002_kernels(kerntap):
    if shutil.which("clpeak") is None or b"1.1.2" not in subprocess.check_output(["clpeak", "-v"]):
        pytest.skip("needs clpeak 1.1.2")
    kerntap.run("clpeak", "--kernel-latency", "--platform", 0, "--device", 0)
    assert column(kerntap.report()["kernels"], "calls", "unknown", "failed") == [(20_002, 0, 0)]


@pytest.mark.usefixtures("lives")
def test_pyopencl_program(kerntap):
    pytest.importorskip("pyopencl")
    done = kerntap.run(sys.executable, "-c", PYOPENCL)
    assert done.stdout == "16128.0 0\n"
    launches = kerntap.log()
    assert column(launches, "name") == [
        "clEnqueueWriteBuffer",
        *(3 * ["scale"]),
        "clEnqueueReadBuffer",
    ]
    assert values(launches[1])[1] == 2 and all_timed(launches)


@pytest.mark.usefixtures("lives")
def test_program_that_dlopens_the_loader(kerntap):
    probe = next(kerntap.build.glob("lib*/kerntap/kerntap-probe"))
    assert b"libOpenCL" not in subprocess.check_output(["ldd", probe])
    launches = kerntap.launches(probe, "opencl")
    assert set(column(launches, "name")) == {"probe"} and all_timed(launches)


def test_program_that_closes_the_loader_and_opens_it_again(kerntap):
    kerntap.program("opencl_lives")
    assert kerntap.run(sys.executable, "-c", REOPENS).stdout == "0\n0\n"


def test_loader_that_ignores_layers_in_a_process_and_its_child(kerntap):
    program = kerntap.program("opencl_lives_layerless")
    drivers = {"OCL_ICD_FILENAMES": POCL}
    launches = kerntap.launches(program, "execs", program, "threads", 2, 50, env=drivers)
    assert len(launches) == 101 and all_timed(launches)
    for process in kerntap.report()["processes"]:
        assert process["taps"][0]["through"].startswith("the driver of Portable")
    drivers = {"OCL_ICD_FILENAMES": f"libmissing.so:{POCL}", "OCL_ICD_VENDORS": "/nowhere"}
    assert len(kerntap.launches(program, "count", 3, env=drivers)) == 3


def test_users_layer_stays_and_sees_only_the_programs_calls(kerntap, lives):
    layer = {"OPENCL_LAYERS": kerntap.program("libusers_layer.so")}
    done = kerntap.run(lives, "execs", lives, "count", 2, env=layer)
    assert done.stdout.splitlines() == 3 * ["layer saw a launch"]
    assert len(kerntap.log()) == 3
    assert len(list(kerntap.trace.glob("*.1.ktr"))) == 1


def test_program_under_jemalloc_keeps_its_preload(kerntap, lives):
    jemalloc = installed(SYSTEM, "libjemalloc.so.2")
    done = kerntap.run(lives, "execs", "printenv", "LD_PRELOAD", env={"LD_PRELOAD": jemalloc})
    assert done.stdout.startswith(f"{jemalloc}:") and all_timed(kerntap.log())


@pytest.mark.parametrize("sanitizer", ["address", "leak", "thread", "undefined"])
def test_program_built_with_a_sanitizer(kerntap, sanitizer):
    program = kerntap.program(f"opencl_lives_{sanitizer}")
    # PoCL's own leaks are reported untraced too. Any in kerntap would name it.
    options = {"LSAN_OPTIONS": "exitcode=0"}
    # ThreadSanitizer can fail to start where addresses are randomized widely.
    fixed_addresses = ["setarch", "-R"] if sanitizer == "thread" else []
    done = kerntap.run(*fixed_addresses, program, "threads", 2, 100, flags=["-q"], env=options)
    launches = kerntap.log()
    assert len(launches) == 200 and all_timed(launches)
    blamed = [line for line in done.stderr.splitlines() if line.lstrip().startswith(("#0", "#1 "))]
    assert [line for line in blamed if "libkerntap" in line] == []


def test_installed_tree_works_after_it_is_moved(kerntap, lives):
    kerntap.execute("cmake", "--install", kerntap.build, "--prefix", kerntap.folder / "prefix")
    kerntap.command = (kerntap.folder / "prefix").rename(
        kerntap.folder / "a new place"
    ) / "bin/kerntap"
    done = kerntap.run(lives, "execs", "printenv", "OPENCL_LAYERS")
    assert "a new place" in done.stdout and all_timed(kerntap.log())
    assert "without the BLAS tap" in done.stderr and "ld.so" not in done.stderr
    for tap in kerntap.folder.glob("a new place/lib*/kerntap/*.so"):
        # The loader cannot list a filter by itself, but it does list it for each tap.
        if tap.name != "libkerntap_filter.so":
            assert str(kerntap.build) not in kerntap.execute("ldd", tap).stdout


def test_injected_libraries_export_only_their_entry_points(kerntap):
    libraries = [*kerntap.build.glob("lib*/kerntap/*.so"), *kerntap.build.glob("lib*/*trace.so.1")]
    listed = kerntap.execute("nm", "-D", "--defined-only", "--format=just-symbols", *libraries)
    entries = (
        "kerntap_",
        "KERNTAP_",
        "cl",
        "InitializeInjection",
        "__gmon_start__",
        "__asan_default_options",
    )
    symbols = listed.stdout.split()
    assert symbols and [symbol for symbol in symbols if not symbol.startswith(entries)] == []


@pytest.mark.usefixtures("lives")
def test_doctor_traces_a_probe_and_says_what_is_missing(kerntap):
    def opencl(**environment):
        return kerntap.json("doctor", env=environment)[1]

    assert opencl()["status"] == "ready"
    if "OCL_ICD_FILENAMES" not in os.environ:
        without_drivers = opencl(OCL_ICD_VENDORS=kerntap.folder)
        assert (
            without_drivers["status"] == "absent" and "pocl-opencl-icd" in without_drivers["remedy"]
        )
