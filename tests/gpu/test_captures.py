"""`run --capture` and `replay` on a real driver."""

import shutil
from collections import Counter

import numpy as np
import pytest
from captures import buffer, capture, listed, replay, replay_each, run_exported
from launches import all_timed, column

pytestmark = pytest.mark.usefixtures("gpu")

SAXPY = """__global__ void saxpy(int n, float a, const float* x, float* y) {
  for (int at = blockIdx.x * blockDim.x + threadIdx.x; at < n + EXTRA; at += gridDim.x * blockDim.x)
    y[at] += a * x[at % n];
}
"""


@pytest.fixture
def program(kerntap):
    return kerntap.program("cuda_captures")


def tool(name):
    return shutil.which(name) or pytest.skip(f"needs {name}")


def capture_unchanged(kerntap, *words, **options):
    """The program must print and launch the same as it does under plain tracing."""
    plain = kerntap.run(*words).stdout
    launches = column(kerntap.log(), "id", "name")
    assert capture(kerntap, *words, **options).stdout == plain
    assert column(kerntap.log(), "id", "name") == launches
    assert all_timed(kerntap.log())


def verdicts(kerntap):
    return column(replay_each(kerntap), "verdict")


def test_every_kind_of_memory_replays_exactly(kerntap, program):
    capture_unchanged(kerntap, program, "kinds")
    assert verdicts(kerntap) == ["matches"] * 5
    assert buffer(replay(kerntap, "--name", "in_struct"), "arg0+24")["changed"]
    rows = replay(kerntap, "--name", "through_table")["buffers"]
    assert sum(row["changed"] and "pointer stored" in row["origin"] for row in rows) == 3
    variables = replay(kerntap, "--name", "with_variables")
    assert buffer(variables, "total")["changed"]
    for name in ("through_table", "with_variables", "on_every_kind", "together"):
        assert "results match" in run_exported(kerntap, "--name", name)


def test_an_in_place_kernel_starts_each_run_from_its_inputs(kerntap, program):
    capture_unchanged(kerntap, program, "in_place", choices=["saxpy@2"])
    replayed = replay(kerntap, "--repeat", "5", "--npy", "out")
    assert (replayed["matches"], replayed["varies"], replayed["runs"]) == (True, False, 5)
    assert 0 < replayed["median_ns"] < 1e6
    for moment, factor in (("before", 2), ("after", 4), ("replay", 4)):
        values = np.load(kerntap.folder / f"out/arg3.{moment}.npy")
        assert values.tolist() == list(range(factor, factor * 1025, factor))


def test_each_kernel_of_a_graph_is_captured_between_its_neighbours(kerntap, program):
    capture_unchanged(kerntap, program, "graph", choices=["step@2-8"])
    assert verdicts(kerntap) == ["matches"] * 7
    first, *_, last = column(listed(kerntap), "id")
    # The first replay's second kernel sees what its first has left: 1 * 2 + 1.
    replay(kerntap, "--launch", first, "--npy", "first")
    assert set(np.load(kerntap.folder / "first/arg0.before.npy")) == {3}
    # The child graph has been replaced by then, and adds 20.
    replay(kerntap, "--launch", last, "--npy", "last")
    before, after = (np.load(kerntap.folder / f"last/arg0.{x}.npy") for x in ("before", "after"))
    assert set(after - before) == {20}


def test_another_thread_cannot_change_the_reference(kerntap, program):
    done = capture(kerntap, program, "neighbour", choices=["step"])
    assert done.stdout == f"{5 * 1024 * 1025 // 2}\n"
    assert replay(kerntap)["matches"]


def test_atomics_are_shown_to_vary_by_themselves(kerntap, program):
    capture(kerntap, program, "atomics")
    assert replay(kerntap, "--repeat", "20", status=1)["verdict"] == "varies"
    assert replay(kerntap, "--repeat", "20", "--rtol", "1e-2")["matches"]


@pytest.mark.parametrize(
    ("scenario", "name", "reason"),
    [
        (["texture"], "from_texture", "texture"),
        (["graph", "host"], "step", "host function"),
        (["held"], "step", "had not finished"),
    ],
)
def test_what_cannot_be_captured_is_refused(kerntap, program, scenario, name, reason):
    capture_unchanged(kerntap, program, *scenario, choices=[name], flags=["--capture-wait", "0.5"])
    assert reason in kerntap("replay", kerntap.trace, status=2).stderr


def test_a_hung_kernel_hangs_again(kerntap, program):
    capture(kerntap, program, "held", choices=["wait_for_host"], flags=["--capture-wait", "0.3"])
    assert replay(kerntap, status=1)["verdict"] == "fails_again"


def test_a_fault_inside_a_graph_happens_again(kerntap, program):
    done = capture(kerntap, program, "graph", "fault", choices=["step@2"])
    assert done.stdout == "cudaErrorIllegalAddress\n"
    replayed = replay(kerntap, status=1)
    assert (replayed["verdict"], replayed["error"]) == ("fails_again", "CUDA_ERROR_ILLEGAL_ADDRESS")


def test_the_programs_own_file_is_edited_rightly_and_with_a_bug(kerntap, program):
    tool("nvcc")
    capture(kerntap, program, "in_place", choices=["saxpy@2"])
    source = kerntap.source / "tests/gpu/programs/cuda_captures.cu"
    options = f"-std=c++20 -I{kerntap.source}/tests"
    right = replay(kerntap, "--code", source, "--compile-options", options)
    assert right["matches"] and right["runs"] == 10 and 0.2 < right["ratio"] < 5
    wrong = replay(
        kerntap, "--code", source, "--compile-options", f"{options} -DPLANT_BUG", status=1
    )
    row = buffer(wrong, "arg3")
    assert wrong["verdict"] == "differs"
    assert (row["different"], row["first_index"]) == (3, 1021)
    assert (row["first_value"], row["first_expected"]) == (2 * 1022, 4 * 1022)


def test_an_edit_keeps_the_captured_variables(kerntap, program):
    tool("nvcc")
    capture(kerntap, program, "kinds", choices=["with_variables"])
    source = kerntap.source / "tests/gpu/programs/cuda_captures.cu"
    options = f"-std=c++20 -I{kerntap.source}/tests"
    assert replay(kerntap, "--code", source, "--compile-options", options)["matches"]


def test_an_edit_may_be_source_ptx_or_a_cubin(kerntap, program):
    capture(kerntap, program, "in_place", choices=["saxpy"])
    (kerntap.folder / "edit.cu").write_text("#ifndef EXTRA\n#define EXTRA 0\n#endif\n" + SAXPY)
    for kind in ("ptx", "cubin"):
        kerntap.execute(tool("nvcc"), f"-{kind}", "-arch=native", "edit.cu")
    for name in ("edit.cu", "edit.ptx", "edit.cubin"):
        assert replay(kerntap, "--code", name, "--grid", "3", "--block", "96")["matches"]
    assert replay(kerntap, "--block", "128", status=1)["verdict"] == "differs"
    stray = kerntap("replay", "--code", "edit.cu", "--compile-options=-DEXTRA=2", status=1).stdout
    assert "writes out of bounds" in stray and "just past the end of arg3" in " ".join(
        stray.split()
    )
    (kerntap.folder / "other.cu").write_text("__global__ void saxpy(int n, double a) {}")
    assert "[4, 8] bytes" in kerntap("replay", "--code", "other.cu", status=2).stderr
    (kerntap.folder / "broken.cu").write_text("__global__ void saxpy() { nonsense; }")
    assert '"nonsense" is undefined' in kerntap("replay", "--code", "broken.cu", status=2).stderr


def test_without_nvcc_an_edit_is_compiled_by_nvrtc(kerntap, program, mount_namespace):
    capture(kerntap, program, "in_place", choices=["saxpy"])
    (kerntap.folder / "edit.cu").write_text(
        "#define EXTRA 0\n#ifdef __CUDACC_RTC__\n" + SAXPY + "#endif\n"
    )
    hide = f'mount --bind /dev/null "$(realpath {tool("nvcc")})" && exec "$@"'
    words = (
        *mount_namespace,
        "sh",
        "-c",
        hide,
        "sh",
        kerntap.command,
        "replay",
        "--code",
        "edit.cu",
    )
    assert "match the program's" in kerntap.execute(*words).stdout


def test_nsight_compute_sees_only_the_replayed_kernel(kerntap, program):
    capture(kerntap, program, "kinds", choices=["through_table"])
    done = kerntap.execute(tool("ncu"), "--clock-control", "none", kerntap.command, "replay")
    assert done.stdout.count("Section: GPU Speed Of Light") == 1
    assert "through_table" in done.stdout and "match the program's" in done.stdout


def test_cuda_gdb_stops_in_the_replayed_kernel(kerntap, program):
    capture(kerntap, program, "in_place", choices=["saxpy"])
    commands = ["-ex", "set cuda break_on_launch application", "-ex", "run", "-ex", "backtrace"]
    done = kerntap.execute(
        tool("cuda-gdb"), "-batch", *commands, "--args", kerntap.command, "replay"
    )
    assert "saxpy<<<(4,1,1),(256,1,1)>>>" in done.stdout and "cuda_captures.cu:" in done.stdout


def test_a_triton_fault_happens_again_and_the_sanitizer_names_its_line(kerntap):
    script = kerntap.framework_script("triton_out_of_bounds.py")
    capture(kerntap, *script, choices=["gather@3"], status=1)
    replayed = replay(kerntap, status=1)
    assert (replayed["verdict"], replayed["error"]) == ("fails_again", "CUDA_ERROR_ILLEGAL_ADDRESS")
    lines = script[1].read_text().splitlines()
    (line,) = (n for n, text in enumerate(lines, 1) if text.endswith("# out of bounds"))
    done = kerntap.execute(tool("compute-sanitizer"), kerntap.command, "replay", status=1)
    assert f"triton_out_of_bounds.py:{line}" in done.stdout
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in run_exported(kerntap, status=1)


@pytest.mark.parametrize("allocator", ["", "expandable_segments:True", "backend:cudaMallocAsync"])
def test_pytorchs_tables_of_pointers_tensor_maps_and_graphs(kerntap, allocator):
    script = kerntap.framework_script("torch_captures.py")
    kerntap.environment["PYTORCH_CUDA_ALLOC_CONF"] = allocator
    marks = ("# batched", "# large", "# tensor map", "# graph")
    lines = [
        n for n, text in enumerate(script[1].read_text().splitlines(), 1) if text.endswith(marks)
    ]
    flags = [word for line in lines for word in ("--capture-line", f"torch_captures.py:{line}")]
    capture_unchanged(kerntap, *script, choices=[], flags=flags)
    rows = replay_each(kerntap)
    # The asynchronous allocator puts allocations into the graph, and those cannot be held back.
    refused = {lines[-1]} if "Async" in allocator else set()
    assert {row["site"]["line"] for row in rows} == set(lines)
    assert {row["site"]["line"] for row in rows if not row["matches"]} == refused, rows
    assert any("trsm" in row["name"] for row in rows)


def test_a_collective_is_refused(kerntap):
    done = capture(kerntap, *kerntap.framework_script("torch_nccl.py"), choices=["*nccl*"])
    assert "it is a collective" in done.stderr


@pytest.mark.parametrize(
    ("script", "arguments", "least"),
    [
        ("torch_llama.py", [], 40),
        ("torch_resnet.py", ["32"], 40),
        pytest.param("jax_mixed.py", [], 15, marks=pytest.mark.alone),
        ("cupy_mixed.py", [], 30),
    ],
)
def test_every_kernel_of_a_real_step_replays(kerntap, script, arguments, least):
    """Autotuners choose other kernels in each run, so this takes those of the whole program."""
    capture(kerntap, *kerntap.framework_script(script), *arguments)
    rows = replay_each(kerntap)
    counts = Counter(column(rows, "verdict"))
    others = [row for row in rows if row["verdict"] not in ("matches", "varies")]
    print(script, counts, *column(others, "id", "verdict", "error", "name"), sep="\n")
    assert {row["name"] for row in rows} == set(column(kerntap.kernels(), "name"))
    assert len(rows) >= least and len(others) <= 0.05 * len(rows)
    assert set(column(others, "verdict")) <= {"refused"}


@pytest.mark.alone
def test_a_pool_of_most_of_the_device_gives_a_small_capture_and_project(kerntap):
    capture(kerntap, *kerntap.framework_script("jax_one_kernel.py"), choices=["*"])
    assert sum(file.stat().st_size for file in kerntap.trace.glob("*.blocks")) < 1e6
    assert replay(kerntap)["matches"]
    assert "results match" in run_exported(kerntap)


def test_the_launch_that_blame_names_is_captured_and_faults_again(kerntap):
    script = kerntap.framework_script("torch_embedding.py")
    kerntap.run(*script, flags=["--pinpoint"], status=1)
    (suspect,) = kerntap.blame()["suspects"]
    kerntap.run(*script, flags=["--capture-launch", suspect["id"]], status=1)
    done = kerntap("replay", "--format", "json", status=1)
    assert '"error": "CUDA_ERROR_ASSERT"' in done.stdout and "Assertion" in done.stderr
    assert kerntap.verdict()[0] and kerntap.blame()["suspects"][0]["name"] == suspect["name"]


def test_a_step_and_a_shortened_name_choose_a_backward_launch(kerntap):
    script = (*kerntap.framework_script("torch_resnet.py"), "8")
    name = "vectorized_elementwise_kernel<…threshold_kernel_impl…>"
    kerntap.run(*script)
    kerntap.run(*script, flags=["--capture-step", "7", "--capture", "*threshold_kernel_impl*@3"])
    (row,) = listed(kerntap)
    matching = [one for one in kerntap.kernels() if "threshold_kernel_impl" in one["name"]]
    of_step = [one for one in matching if one["step"] == 7]
    assert (row["id"], row["op"]) == (of_step[2]["id"], "ReluBackward0")
    capture(kerntap, *script, choices=[name])
    assert replay(kerntap)["name"] == row["name"]
