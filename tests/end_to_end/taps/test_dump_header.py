"""dump.cuh under nvcc and NVRTC. Compiling needs no GPU."""

import re
import shutil

import pytest
from nvrtc import nvrtc_compile

KERNEL = """
#include <kerntap/dump.cuh>
extern "C" __global__ void k(float* x, unsigned long n) {
  __shared__ float tile[256];
  float acc[8];
  for (int i = 0; i < 8; ++i) acc[i] = x[threadIdx.x + i] * x[n];
  kerntap::dump_fragment("acc", acc, {.blocks = {1, 2}, .threads = n, .stride = 2});
  for (int i = 0; i < 8; ++i) tile[threadIdx.x * 8 + i] = acc[i];
  __syncthreads();
  kerntap::dump_shared("tile", tile, n, {.row_length = 16});
  kerntap::dump_fragment<kerntap::Half>("bits", acc[1]);
  x[threadIdx.x] = tile[n] + acc[3];
}
"""
BARE = "\n".join(line for line in KERNEL.splitlines() if "kerntap" not in line)
PORT = b"\0kerntap_dump_port_1\0"


@pytest.fixture
def nvcc():
    return shutil.which("nvcc") or pytest.skip("needs nvcc")


def compile_with(kerntap, nvcc, text, *flags, status=0):
    (kerntap.folder / "k.cu").write_text(text)
    flags = ["-std=c++17", "-arch=sm_90", "-cubin", "-Werror=all-warnings", *flags]
    return kerntap.execute(nvcc, f"-I{kerntap.source}/include", *flags, "k.cu", status=status)


def test_disabled_kernel_has_the_machine_code_of_one_without_the_calls(kerntap, nvcc):
    def machine_code(text, *flags):
        compile_with(kerntap, nvcc, text, *flags)
        return kerntap.execute("readelf", "-x", ".text.k", "k.cubin").stdout

    bare = machine_code(BARE)
    assert machine_code(KERNEL, "-DKERNTAP_DISABLE") == bare
    assert PORT not in (kerntap.folder / "k.cubin").read_bytes()
    assert machine_code(KERNEL) != bare


@pytest.mark.parametrize("flag", ["-rdc=true", "-G", "-std=c++20"])
def test_port_keeps_its_name(kerntap, nvcc, flag):
    compile_with(kerntap, nvcc, KERNEL, flag, "-Wno-deprecated-gpu-targets")
    assert PORT in (kerntap.folder / "k.cubin").read_bytes()


def test_call_with_a_count_or_options_has_its_own_line(kerntap, nvcc):
    compile_with(kerntap, nvcc, "#line 7000\n" + KERNEL, "-keep")
    lines = {7000 + n for n, line in enumerate(KERNEL.splitlines()) if "::dump_" in line}
    ptx = (kerntap.folder / "k.ptx").read_text()
    assert set(map(int, re.findall(r"\b70\d\d\b(?=[;}])", ptx))) == lines


def test_unknown_type_is_refused_with_the_remedy(kerntap, nvcc):
    text = KERNEL.replace('"acc", acc', '"acc", Mixed{}').replace(
        "extern", "struct Mixed { float x; int y; };\nextern"
    )
    assert "specialize kerntap::DumpType" in compile_with(kerntap, nvcc, text, status=1).stderr


@pytest.mark.parametrize("standard", [17, 20])
def test_nvrtc_needs_no_other_header(kerntap, standard):
    # C++17 has no designators.
    text = KERNEL if standard == 20 else re.sub(r"\.\w+ = ", "", KERNEL)
    options = (f"-std=c++{standard}", "-arch=sm_80", f"-I{kerntap.source}/include")
    cubin, log = nvrtc_compile(text, "CUBIN", *options)
    assert PORT in cubin and log == ""
