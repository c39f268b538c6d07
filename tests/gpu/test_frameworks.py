"""Real frameworks. Nsight Compute, which does not use CUPTI's records, gives the counts."""

import csv
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from launches import all_timed, column, values

pytestmark = pytest.mark.usefixtures("gpu")

SCRIPTS = {
    "torch": "torch_step.py",
    "triton": "triton_add.py",
    "cupy": "cupy_solve.py",
    "jax": "jax_descent.py",
}


def kernels_by_nsight_compute(kerntap, program):
    if shutil.which("ncu") is None:
        pytest.skip("needs Nsight Compute")
    table = kerntap.folder / "ncu.csv"
    flags = ["--metrics=launch__grid_size", "--clock-control=none", "--cache-control=none"]
    # The GPU's counters serve one profiler at a time, and tests may run in parallel.
    kerntap.execute(
        "flock",
        __file__,
        "ncu",
        *flags,
        "--print-kernel-base=mangled",
        "--csv",
        "--log-file",
        table,
        *program,
        timeout=400,  # It includes the wait for the other profilers.
    )
    rows = csv.DictReader(line for line in table.read_text().splitlines() if line.startswith('"'))
    return Counter(row["Kernel Name"] for row in rows)


@pytest.mark.parametrize("framework", SCRIPTS)
def test_same_kernels_as_an_independent_tool(kerntap, framework):
    program = kerntap.framework_script(SCRIPTS[framework])
    with ThreadPoolExecutor() as pool:
        untraced = pool.submit(kerntap.execute, *program)
        counted = pool.submit(kernels_by_nsight_compute, kerntap, program)
        assert kerntap.run(*program).stdout == untraced.result().stdout
    launches = kerntap.log()
    kernels = [launch for launch in launches if launch["kind"] == "kernel"]
    print(f"{framework}: {len(kernels)} kernels, {len(launches) - len(kernels)} transfers")
    assert Counter(column(kernels, "symbol")) == counted.result()
    assert all_timed(launches)
    assert [launch["name"] for launch in kernels if launch["args"] is None] == []
    if framework == "torch":
        assert set(column(kernels, "range")) == {"forward", None}
        # PyTorch has many templates in several translation units. None of them may be split.
        assert {k["build"] for k in kernels if "at::native" in k["name"]} == {None}
        assert kerntap.report()["gaps"] == []
    if framework == "triton":
        assert [values(k)[1] for k in kernels if k["name"] == "add_one"] == 3 * [1000]


def test_ranges_of_nccl_end(kerntap):
    kerntap.run(*kerntap.framework_script("torch_collectives.py"))
    own = [k for k in kerntap.kernels() if "sin_kernel" in k["name"] or "cos_kernel" in k["name"]]
    assert column(own, "range") == [*(3 * ["step"]), None]


def test_specializations_of_a_triton_kernel_stay_apart_in_every_run(kerntap):
    def builds(cache):
        script = kerntap.framework_script("triton_variants.py")
        launches = kerntap.launches(*script, env={"TRITON_CACHE_DIR": kerntap.folder / cache})
        return [launch["build"] for launch in launches if launch["name"] == "scale"]

    found = builds("first")
    a, b, c = found[-3:]
    assert found == [a, b, b, c, c, c, a, b, c] and len({a, b, c} - {None}) == 3
    assert builds("second") == found
