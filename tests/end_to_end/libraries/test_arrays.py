"""The fused arrays in whole processes: against NumPy, in traces, and under their settings."""

import contextlib
import re
import subprocess
import sys

import numpy as np
import pytest
from arrays.shell import ArrayError, Shell
from blas_libraries import wheels_environment
from launches import column
from nvrtc import nvrtc_compile

ONES = np.ones(1000, np.float32)
CHECKS = [
    "corners",
    "signs",
    "polynomials",
    "views",
    "reduced_shapes",
    "operations:bool,int8,int16,int32,int64",
    "operations:uint8,uint16,uint32,uint64",
    "operations:float16,float32,float64,complex64,complex128",
]


@pytest.fixture
def agree(kerntap):
    def run(check, *devices, **env):
        if np.__version__ < "2.1":
            env |= wheels_environment()
        script = kerntap.source / "tests/arrays/agreement.py"
        kerntap.execute(
            sys.executable, script, kerntap.program("array_shell"), check, *devices, env=env
        )

    return run


@pytest.fixture
def start(kerntap):
    @contextlib.contextmanager
    def shell_on(device, traced=True, **env):
        program = kerntap.program("array_shell")
        if traced:
            process = kerntap.launch(program, env=env)
        else:
            process = kerntap.start(program, stdin=subprocess.PIPE, env=env)
        with Shell(process) as shell:
            shell("device", device)
            yield shell

    return shell_on


@pytest.mark.parametrize(
    "check", [*CHECKS, "expressions:1,2,3", "reduced_types:mean=e,max=F,all=b"]
)
def test_cpu_and_pocl_agree_with_numpy_in_one_process(agree, check):
    agree(check, *(("pocl", "cpu") if check == "corners" else ("cpu", "pocl")))


@pytest.mark.parametrize(
    "check", ["types", "chains", "expressions:4,5,6,7,8,9,10,11", "reduced_types:all"]
)
def test_cpu_agrees_with_numpy_on_more(agree, check):
    agree(check, "cpu")


@pytest.mark.parametrize("isa", ["avx2", "sse2"])
@pytest.mark.parametrize(
    "check", ["views", "chains", "operations:int8,uint64,float16,float32,complex128"]
)
def test_older_processors_agree_with_numpy(agree, check, isa):
    agree(check, "cpu", KERNTAP_CPU_ISA=isa)


@pytest.mark.parametrize("which", ["cuda", "nvidia"])
@pytest.mark.parametrize(
    "check", [*CHECKS, "chains", "expressions:1,2,3,4,5,6", "reduced_types:all"]
)
def test_gpu_agrees_with_numpy(gpu, agree, check, which):
    agree(check, which)


@pytest.mark.parametrize(("limit", "kernels"), [(None, 10), (1, 1000)])
def test_chain_of_1000_is_cut_at_the_limit(kerntap, start, device, limit, kernels):
    wanted = np.linspace(0, 1, 99, dtype=np.float32)
    with start(device) as shell:
        if limit:
            shell("limit", limit)
        x = shell.array(wanted)
        for _ in range(500):
            x, wanted = x * 0.999 + 0.001, wanted * np.float32(0.999) + np.float32(0.001)
        assert (x.get() == wanted).all()
    height = 1000 // kernels
    cuts = [(height, "length")] * (kernels - 1) + [(height, "eval")]
    assert column(kerntap.kernels(), "height", "cut") == cuts
    assert len(kerntap.log("--builds")) == (2 if limit else 1)


def test_launch_and_compile_explain_themselves(kerntap, start, device):
    for is_cached in (False, True):
        with start(device) as shell:
            a, b = shell.array(ONES), shell.array(ONES)
            result = shell.apply("tanh", a * b + 2)
            plan, source = shell.explain(result), shell("source", result.number)
            result.get()
        (launch,), (build,) = kerntap.kernels(), kerntap.log("--builds")
        keys = ("expression", "height", "m", "flops", "bytes", "cut", "status")
        assert column([launch], *keys) == [
            ("tanh(a0 * a1 + s0)", 3, 1000, 3000, 12000, "eval", "done")
        ]
        assert f"1. {launch['name']} over (1000,): height 3, 3000 flops, 12000 bytes" in plan
        assert (build["source"], build["kernels"]) == (source, launch["name"])
        assert build["duration_ns"] > 0 and build["from_disk"] == is_cached
    assert (
        "= tanh(a0 * a1 + s0) (height 3, cut: eval) [m=1000" in kerntap("log", kerntap.trace).stdout
    )
    assert column(kerntap.report()["kernels"], "name", "flops") == [(launch["name"], 3000)]


def test_scalars_and_sizes_do_not_recompile(kerntap, start, device):
    with start(device) as shell:
        whole = shell.array(np.arange(5000, dtype=np.int32))
        for step in range(1, 40):
            part = whole[step : 100 * step]
            assert ((part * step + 1).get() == np.arange(step, 100 * step) * step + 1).all()
    assert (len(kerntap.kernels()), len(kerntap.log("--builds"))) == (39, 1)


def test_empty_array_needs_no_compile_and_no_launch(kerntap, start, device):
    with start(device) as shell:
        none = shell.apply("exp", shell.array(np.zeros((0, 3))) + shell.full((3,), 1, "float32"))
        assert none.get().shape == (0, 3)
        assert none.reduce("sum").get() == 0
    assert kerntap.log() == kerntap.log("--builds") == []


def add_fresh(shell, total):
    fresh = shell.array(ONES)
    result = total + fresh
    fresh.drop()
    total.drop()
    return result


def test_total_of_fresh_arrays_keeps_memory_and_compiles_bounded(kerntap, start, device):
    with start(device) as shell:
        total = shell.array(ONES)
        for _ in range(1050):
            total = add_fresh(shell, total)
        assert (total.get() == 1051).all()
    events = kerntap.log("--events=mem")
    assert max(event.get("in_use_bytes") or 0 for event in events) in range(400_000, 420_000)
    assert (len(kerntap.kernels()), len(kerntap.log("--builds"))) == (11, 2)


def test_cut_for_memory_shows_in_the_trace(kerntap, start, device):
    with start(device) as shell:
        shell("pool", 16 * 4096)
        total = shell.array(ONES)
        for _ in range(40):
            total = add_fresh(shell, total)
        assert (total.get() == 41).all()
    assert set(column(kerntap.kernels()[:-1], "cut")) == {"memory"}


@pytest.mark.parametrize(
    ("value", "limit"),
    [("7", 7), (" +12\r", 12), ("9" * 30, 2**31 - 2)]
    + [(bad, 100) for bad in ("0", "-3", "", "2.5", "1e3", "many\x1b[2J")],
)
def test_limit_comes_from_the_environment_and_is_set_from_c(kerntap, value, limit):
    env = {"KERNTAP_DEVICE": "cpu", "KERNTAP_CPU_MAX_JIT_LEN": value}
    env |= {"KERNTAP_CUDA_MAX_JIT_LEN": 2, "KERNTAP_OPENCL_MAX_JIT_LEN": 3}
    done = kerntap.execute(kerntap.program("jit_limit"), env=env)
    assert done.stdout == f"{limit} 2 3 -1 {limit} 0 9\n"
    assert done.stderr.count("KERNTAP_CPU_MAX_JIT_LEN") == (limit == 100)
    assert "\x1b" not in done.stderr


def test_llvm_is_needed_only_to_compile(start):
    with start("cpu", traced=False) as shell:
        (shell.array(ONES) + 1).get()
    with start("cpu", traced=False, KERNTAP_LLVM="missing.so") as shell:
        assert ((shell.array(ONES) + 2).get() == 3).all()
        with pytest.raises(ArrayError, match=r"KERNTAP_LLVM: missing\.so"):
            (shell.array(ONES) * 2).get()


def nvrtc_ptx(source):
    return nvrtc_compile(source, "PTX", "-arch=sm_90", "-std=c++20", "--fmad=false")[0].decode()


def test_nvrtc_takes_the_source_and_loads_16_bytes_at_a_time(start):
    """The source is OpenCL's too, so this much of CUDA's path needs no GPU."""
    with start("pocl", traced=False) as shell:
        a, b = (shell.array(np.ones((64, 64), np.float32)) for _ in range(2))
        odd = shell.apply("pow", a.astype("int8"), 3) + shell.apply("exp", a.astype("float16"))
        cases = [a * b + a, (a - b).reduce("sum"), a + b.transpose(), a * b[0]]
        cases += [a.astype(name) + 1 for name in ("float64", "int64", "complex64")]
        cases.append((odd.astype("float64").astype("float16") * 1j).reduce("max", 0))
        chain = a
        for step in range(16):
            chain = chain + step
        cases.append(chain)
        programs = [nvrtc_ptx(shell("source", case.number)) for case in cases]
    loads = [len(re.findall(r"ld\.global(\.nc)?\.v4", ptx)) for ptx in programs]
    assert min(loads[:4]) >= 2 and "fma." not in programs[0]
    assert all(
        re.search(r"st\.global(\.wb)?\.v4\..32", ptx) for ptx in [programs[0], *programs[2:7]]
    )
    assert not any(".local" in ptx for ptx in [*programs[:4], programs[-1]])
    assert loads[-1] == programs[-1].count("st.global.wb.v4") == 4


def test_assignment_to_a_temporary_does_not_compile_and_says_what_to_write(kerntap):
    mistakes = ["u[0] = u[1]", "u.slice({{1, -1}}) = 2.0", "kerntap::real(u) = u", "u[0] += 1"]
    source = "#include <kerntap/array.hpp>\n" + "".join(
        f"void f{index}(kerntap::Array u) {{ {mistake}; }}\n"
        for index, mistake in enumerate(mistakes)
    )
    words = ("c++", "-std=c++20", "-fsyntax-only", f"-I{kerntap.source}/include", "-xc++", "-")
    errors = kerntap.execute(*words, stdin=source, status=1).stderr.split(" error: ")[1:]
    assert len(errors) == len(mistakes)
    assert all("A view is read-only. Write u = kt::where(mask," in error for error in errors)


def test_example_runs(kerntap):
    out = kerntap.execute(kerntap.build / "examples/fuse").stdout
    assert out.startswith("3 kernels\n") and out.endswith("the first row adds up to 1\n")
