"""Real frameworks. Nsight Compute, which does not use CUPTI's records, gives the counts."""

import csv
import shutil
from collections import Counter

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
    kerntap.execute(
        "ncu", *flags, "--print-kernel-base=mangled", "--csv", "--log-file", table, *program
    )
    rows = csv.DictReader(line for line in table.read_text().splitlines() if line.startswith('"'))
    return Counter(row["Kernel Name"] for row in rows)


@pytest.mark.parametrize("framework", SCRIPTS)
def test_same_kernels_as_an_independent_tool(kerntap, framework):
    program = kerntap.framework_script(SCRIPTS[framework])
    untraced = kerntap.execute(*program)
    assert kerntap.run(*program).stdout == untraced.stdout
    launches = kerntap.log()
    kernels = [launch for launch in launches if launch["kind"] == "kernel"]
    print(f"{framework}: {len(kernels)} kernels, {len(launches) - len(kernels)} transfers")
    assert Counter(column(kernels, "symbol")) == kernels_by_nsight_compute(kerntap, program)
    assert all_timed(launches)
    assert [launch["name"] for launch in kernels if launch["args"] is None] == []
    if framework == "torch":
        assert set(column(kernels, "range")) == {"forward", None}
    if framework == "triton":
        assert [values(k)[1] for k in kernels if k["name"] == "add_one"] == 3 * ["e8030000"]


@pytest.mark.parametrize("framework", ["torch", "triton", "jax"])
def test_frameworks_own_profiler_sees_what_it_sees_untraced(kerntap, framework):
    program = (*kerntap.framework_script(SCRIPTS[framework]), "profile")
    untraced = kerntap.execute(*program).stdout
    assert int(untraced.split()[-1]) > 0
    assert kerntap.run(*program).stdout == untraced
    assert all_timed(kerntap.log())
    assert column(kerntap.report()["gaps"], "reason") == ["gave_way"]
